"""The rules of a campaign of two questions, whatever carries its pages."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import qam
from qam import Argument, Stance
from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.corpora import StoredCorpus
from qam.annotation.pages import PAGE_SIZE
from qam.annotation.questions import ClaimQuestion
from qam.annotation.views import view_of
from qam.corpus.splits import Split
from tests.annotation.question_helpers import ARGUMENT, MARKS, answer_open_pages, document, finalized, item_at, started
from tests.helpers import PEOPLE, SAMPLE, cli, cli_json, refused


def everyone_answers(workspace, marks, people=("ana", "ben"), question=None):
    for _ in range(1 if question else 2):
        for person in people:
            answer_open_pages(workspace, person, marks, question)


@pytest.mark.parametrize("length", [0, 1, 12, 13, 25, 60])
def test_pages_hold_each_sentence_once_and_are_of_nearly_one_size(length):
    pages = ClaimQuestion(None, 0, ()).unasked(StoredCorpus({"all": Split([document("a", length)])}, {}), [])
    assert [number for page in pages for number in page.numbers] == list(range(length))
    sizes = [len(page.items) for page in pages] or [0]
    assert min(sizes) + 1 >= max(sizes) <= PAGE_SIZE


def test_claims_then_evidence_become_the_corpus(tmp_path):
    documents = [replace(document("a", 14), metadata={"year": "2020"}), document("b", 3)]
    workspace = started(tmp_path, documents, reach=2)
    everyone_answers(workspace, MARKS)
    status = qam.campaign_status(workspace)
    assert [(its["items"], its["pages"]) for its in status["questions"].values()] == [(17, 3), (13, 3)]
    assert (status["agreed"], status["people"]["ana"]["pages_done"]) == (30, 6)
    assert list(finalized(workspace).values()) == [
        replace(documents[0], argument=ARGUMENT),
        replace(documents[1], argument=Argument()),
    ]
    (both,) = status["two_types"]
    assert (both["sentence"], sorted(both["types"].values())) == (3, ["Case", "Research"])
    assert "with two types" in cli("annotate", "status", "-w", workspace).stdout
    assert any("Research" in warning for warning in qam.validate_corpus(tmp_path / "final")["warnings"])


def test_evidence_opens_claim_by_claim(tmp_path):
    workspace = started(tmp_path, [document("a", 14)])
    answer_open_pages(workspace, "ana", MARKS)
    answer_open_pages(workspace, "ben", MARKS | {("a", None, 5): "Support", ("a", None, 13): "No"}, "claims")

    def asked():
        with open_campaign(workspace) as campaign:
            return [(page.claim, page.numbers) for page in campaign.open_pages("ana")]

    assert asked() == [(2, range(13))]
    assert "2 disputed" in refused("annotate", "finalize", "-w", workspace, "-o", tmp_path / "final")
    answer_open_pages(workspace, "eva", {("a", None, 5): "Against"})
    assert asked() == [(2, range(13)), (5, range(14))]


def test_a_withdrawn_claims_answers_are_kept_and_count_again_once_it_is_restored(tmp_path):
    workspace = started(tmp_path, [document("a", 14)])
    everyone_answers(workspace, MARKS)
    before, claim, link = (
        qam.campaign_status(workspace),
        item_at(workspace, "a", None, 2),
        item_at(workspace, "a", 2, 3),
    )
    qam.rule(workspace, claim, "no")
    assert finalized(workspace)["a"].argument == Argument({5: Stance.AGAINST, 13: Stance.SUPPORT}, {(5, 3): "Research"})
    status, history = qam.campaign_status(workspace), qam.item_history(workspace, link)
    assert (before["items"] - status["items"], status["suspended_claims"], status["two_types"]) == (13, 1, [])
    assert (history["counts"], len(history["history"]), history["claims"]) == (False, 2, ["Sentence 2 of a is here."])
    assert "do not count" in cli("annotate", "history", link, "-w", workspace).stdout
    qam.rule(workspace, claim, "Support")
    assert finalized(workspace)["a"].argument == ARGUMENT
    assert "Use one of: Support, Against, No" in refused("annotate", "rule", claim, "Expert", "-w", workspace)


def test_a_document_that_is_partly_done_is_not_taken_for_one_without_claims(tmp_path):
    workspace = started(tmp_path, [document("a", 14), document("b", 3)])
    everyone_answers(workspace, MARKS, question="claims")
    assert {name: d.argument for name, d in finalized(workspace, partial=True).items()} == {"a": None, "b": Argument()}
    assert (
        "1 of 2 documents are still open"
        in cli("annotate", "finalize", "-w", workspace, "-o", tmp_path / "p", "--partial").stdout
    )


def test_a_command_killed_before_it_opened_the_evidence_loses_nothing(tmp_path, monkeypatch):
    whole, killed = (started(tmp_path / name, [document("a", 14)], PEOPLE) for name in ("whole", "killed"))
    everyone_answers(whole, MARKS, PEOPLE, "claims")
    with monkeypatch.context() as patch:
        patch.setattr(Campaign, "_open_pages_after", lambda *_: None)
        everyone_answers(killed, MARKS, PEOPLE, "claims")
    after_kill, expected = (qam.campaign_status(workspace)["questions"]["evidence"] for workspace in (killed, whole))
    assert (after_kill["pages"], after_kill["waiting"]) == (expected["pages"], expected["waiting"]) == (3, 38)
    everyone_answers(killed, MARKS, PEOPLE)
    assert finalized(killed)["a"].argument == ARGUMENT


def test_loads_are_even_pairs_rotate_and_most_documents_are_read_whole(tmp_path):
    generator = random.Random(0)
    documents = [document(str(number), generator.randint(20, 60)) for number in range(30)]
    workspace = started(tmp_path, documents, PEOPLE)
    everyone_answers(workspace, {(str(n), None, claim): "Support" for n in range(30) for claim in (1, 17)}, PEOPLE)
    with open_campaign(workspace) as campaign:
        for question in campaign.questions:
            pairs = Counter(tuple(campaign.raters[page.id]) for page in campaign.counted_pages(question))
            loads = Counter(name for pair in pairs.elements() for name in pair)
            assert (len(pairs), max(loads.values()) - min(loads.values()) <= 1) == (6, True)
        readers = {(page.doc_id, *campaign.raters[page.id]) for page in campaign.counted_pages("claims")}
        assert len(readers) <= 30 + 5


def test_a_pilot_is_read_by_everyone_and_grows_with_new_documents(tmp_path):
    workspace = started(tmp_path, [document("a", 14), document("b", 14)], PEOPLE, pilot=10)
    everyone_answers(workspace, {(name, None, 2): "Support" for name in "ab"}, PEOPLE)
    status = qam.campaign_status(workspace)
    assert status["pilot_items"] == status["items"] == status["people"]["dev"]["done"] == 14 + 13
    assert "14 not yet assigned" in refused("annotate", "finalize", "-w", workspace, "-o", tmp_path / "final")
    assert qam.grow_campaign(workspace, up_to=15) == {"added": 7, "items": 34, "unassigned": 7}

    more = [document("a", 15), document("b", 14), document("a", 2, topic="Should we tax sugar?")]
    qam.write_documents(tmp_path / "corpus" / "documents.jsonl", more, force=True)
    grown = cli("annotate", "grow", tmp_path / "corpus", "-w", workspace)
    assert grown.stdout.startswith("Added 9 items")
    assert "a has changed since it was assigned" in grown.stderr
    assert qam.grow_campaign(workspace, tmp_path / "corpus")["added"] == 0
    everyone_answers(workspace, {}, PEOPLE)
    qam.finalize(workspace, tmp_path / "final")
    assert [len(d.sentences) for d in qam.read_documents(tmp_path / "final")] == [14, 14, 2]
    assert "The campaign is on documents" in refused("annotate", "grow", SAMPLE / "qam", "-w", workspace)


def test_a_leavers_pages_move_whole_even_those_of_a_withdrawn_claim(tmp_path):
    workspace = started(tmp_path, [document("a", 14)], reach=1)
    everyone_answers(workspace, MARKS, question="claims")
    assert qam.reassign(workspace, "ben", "gus", limit=4) == {"gus": 2}
    qam.rule(workspace, item_at(workspace, "a", None, 2), "No")
    assert qam.reassign(workspace, "ana", "fay") == {"fay": 5}
    qam.rule(workspace, item_at(workspace, "a", None, 2), "Support")
    people = qam.campaign_status(workspace)["people"]
    assert {name: its["assigned"] - its["done"] for name, its in people.items() if its["role"] == "annotator"} == {
        "ana": 0, "ben": 6, "gus": 2, "fay": 8
    }  # fmt: skip


def test_the_time_left_follows_each_persons_pace(tmp_path):
    workspace = started(tmp_path, [document("a", 14)])
    assert qam.campaign_status(workspace)["people"]["ana"]["minutes_left"] is None
    answer_open_pages(workspace, "ana", {}, seconds=90)
    people = qam.campaign_status(workspace)["people"]
    assert (people["ana"]["minutes_left"], people["ben"]["minutes_left"]) == (0, 3)
    assert "3 min 0 s" in cli("annotate", "status", "-w", workspace).stdout


def test_a_view_has_the_text_around_its_rows(tmp_path):
    with open_campaign(started(tmp_path, [document("a", 14)])) as campaign:
        lines = view_of(campaign, campaign.open_pages("ana")[1]).lines
    assert [(line.number, bool(line.item), line.opens_paragraph) for line in lines[:4]] == [
        (5, False, False), (6, False, False), (7, True, False), (8, True, True)
    ]  # fmt: skip


def test_a_team_brings_its_own_scheme_and_guidelines(tmp_path):
    for name, text in {
        "scheme.txt": "Fact\nTale",
        "no.txt": "Yes\nno",
        "ours.md": "Ours.",
        "revised.md": "Anew.",
    }.items():
        (tmp_path / name).write_text(text)
    workspace = started(
        tmp_path, [document("a", 3)], scheme=tmp_path / "scheme.txt", claim_guidelines=tmp_path / "ours.md"
    )
    cli_json("annotate", "grow", "-w", workspace, "--evidence-guidelines", tmp_path / "revised.md")
    with open_campaign(workspace) as campaign:
        claims, evidence = (question.scheme for question in campaign.questions.values())
    assert (claims.guidelines, evidence.guidelines, evidence.names) == ("Ours.", "Anew.", ("Fact", "Tale", "No"))
    init = ("annotate", "init", "--annotators", "a,b", "--adjudicator", "c", "-w", tmp_path / "other")
    assert "has the label 'No'" in refused(*init, tmp_path / "corpus", "--scheme", tmp_path / "no.txt")
    assert "Give 0 to 30" in refused(*init, tmp_path / "corpus", "--reach", 99)
    assert "only types given evidence" in refused(*init, SAMPLE / "qam", "--reach", 3)
    assert not (tmp_path / "other" / "workspace.sqlite").exists()


def test_documents_that_are_annotated_already_are_kept_as_they_are(tmp_path):
    done = replace(document("a", 14), argument=ARGUMENT)
    workspace = started(tmp_path, [done, document("b", 3)])
    everyone_answers(workspace, {})
    assert (qam.campaign_status(workspace)["items"], finalized(workspace)["a"]) == (3, done)


def test_documents_whose_links_lack_types_get_the_typing_campaign(tmp_path):
    untyped = replace(document("a", 14), argument=Argument(ARGUMENT.claims, dict.fromkeys(ARGUMENT.links)))
    workspace = started(tmp_path, [untyped])
    with open_campaign(workspace) as campaign:
        items = {page.item.evidence: page.item for page in campaign.pages.values()}
    assert items["Sentence 3 of a is here."].claims == ["Sentence 2 of a is here.", "Sentence 5 of a is here."]
    for item, label in zip(items.values(), ("Expert", "Case"), strict=True):
        qam.rule(workspace, item.id, label)
    assert finalized(workspace)["a"].argument == Argument(ARGUMENT.claims, {**ARGUMENT.links, (5, 3): "Case"})
