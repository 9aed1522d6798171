"""What a lead does in a real project, in sheets."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

import qam
from qam import Argument
from qam.annotation.campaign import open_campaign
from qam.publishing.campaigns import figures_of
from tests.annotation.question_helpers import ARGUMENT, document, finalized, started
from tests.helpers import cli, cli_json, read_csv, refused, write_csv

TRUTH = Argument(dict(ARGUMENT.claims), dict(sorted(ARGUMENT.links.items())))


def true_label(row):
    number = int(row["number"])
    label = TRUTH.links.get((int(row["claim_number"]), number)) if "claim_number" in row else TRUTH.claims.get(number)
    return str(label or "No")


def careless(row):
    return "No" if true_label(row) != "No" else "Case" if "claim_number" in row else "Against"


def rows_of(workspace, person):
    sheets = sorted(workspace.with_name("sheets").glob(f"{person}.*"))
    return [row for sheet in sheets for row in read_csv(sheet) if row["id"]]


def push(workspace):
    return qam.push(workspace, sheets=workspace.with_name("sheets"), format="csv")


def type_in(workspace, **habits):
    for sheet in workspace.with_name("sheets").glob("*.csv"):
        rows, label = read_csv(sheet), habits.get(sheet.name.partition(".")[0], true_label)
        if rows:
            write_csv(sheet, [row | {"label": label(row)} if row["id"] and not row["label"] else row for row in rows])


def pull(workspace):
    return qam.pull(workspace, sheets=workspace.with_name("sheets"))


def work(workspace, **habits):
    """Until nothing is open. Whoever has no habit gives the true labels."""
    for _ in range(12):
        if not any(sent["open"] for sent in push(workspace).values()):
            return
        type_in(workspace, **habits)
        pull(workspace)
    raise AssertionError("the campaign does not end")


def texts(count, prefix="d", argument=None):
    return [replace(document(f"{prefix}{n}", 14), argument=argument) for n in range(count)]


def arguments(workspace):
    return [text.argument for text in finalized(workspace).values()]


def methods(workspace):
    with open_campaign(workspace) as campaign:
        return figures_of(campaign)[1]


def card(workspace):
    finalized(workspace)
    qam.release(workspace.with_name("final"), workspace.with_name("release"), workspace=workspace, force=True)
    return (workspace.with_name("release") / "README.md").read_text()


def people(workspace):
    return qam.campaign_status(workspace)["people"]


@pytest.fixture
def checked(tmp_path):
    qam.write_documents(tmp_path / "gold.documents.jsonl", texts(6, "g", TRUTH))
    return started(tmp_path, texts(12), checks=tmp_path / "gold.documents.jsonl")


def test_a_newcomer_qualifies_first_and_is_shown_where_she_differed(checked):
    assert [push(checked)[name]["open"] for name in ("ana", "eva")] == [3, 0]
    assert {row["document"][0] for row in rows_of(checked, "ana")} == {"g"}
    assert not any(row["known_answer"] for row in rows_of(checked, "ana"))
    assert (people(checked)["ana"]["checks"], people(checked)["ana"]["qualified"]) == (None, False)

    def one_slip(row):
        return "Against" if "claim_number" not in row and row["number"] == "2" else true_label(row)

    type_in(checked, ana=one_slip, ben=careless)
    pull(checked)
    push(checked)
    assert [(row["label"], row["known_answer"]) for row in rows_of(checked, "ana") if row["known_answer"]] == [
        ("Against", "Support")
    ]
    assert {row["document"][0] for row in rows_of(checked, "ana")} == {"g", "d"}
    assert {row["document"][0] for row in rows_of(checked, "ben")} == {"g"}, "he gets three more first"
    status = qam.campaign_status(checked)
    assert [status["people"][name]["checks"] for name in ("ana", "ben")] == [
        {"pages": 3, "f1": 0.8},
        {"pages": 3, "f1": 0},
    ]
    assert [entry["person"] for entry in status["stuck"]] == ["ben"]
    assert "qam annotate redo ben" in status["next"][0]

    sheet = checked.with_name("sheets") / "ana.claims.csv"
    write_csv(sheet, [row | {"label": row["known_answer"] or row["label"]} for row in read_csv(sheet)])
    pull(checked)
    assert people(checked)["ana"]["checks"]["f1"] == 0.8, "copying the known answers raises no score"


def test_checks_are_mixed_in_and_count_nowhere(checked):
    work(checked)
    order = list(dict.fromkeys(row["page"] for row in rows_of(checked, "ana") if "claim_number" not in row))
    with open_campaign(checked) as campaign:
        is_check = [campaign.pages[page].doc_id.startswith("g") for page in order]
    assert sum(is_check[2:-1]) >= 2, "beyond those of the qualification, and not at the end"
    assert people(checked)["ana"]["checks"] == {"pages": 3 + 3 + 4, "f1": 1}
    assert arguments(checked) == [TRUTH] * 12
    status = qam.campaign_status(checked)
    assert qam.agreement(checked)["layers"]["claim"]["items"] == status["questions"]["claims"]["items"] == 12 * 14
    assert (status["suspended_claims"], status["next"]) == (
        0,
        ["All is settled. Write the corpus: qam annotate finalize -o gold"],
    )
    assert "first answered up to 3 pages whose answers were known" in card(checked)
    assert not any(b"of g0" in path.read_bytes() for path in checked.with_name("release").rglob("*.*"))
    assert len({row["document"] for row in read_csv(checked.with_name("release") / "ratings.csv")}) == 12


def test_a_document_among_the_checks_is_left_out_and_a_shared_id_is_harmless(tmp_path, caplog):
    other_text = replace(document("other", 14), id="d1", argument=TRUTH)
    qam.write_documents(tmp_path / "gold.documents.jsonl", [*texts(1, argument=TRUTH), other_text])
    workspace = started(tmp_path, texts(3), checks=tmp_path / "gold.documents.jsonl")
    assert "among the checks" in caplog.text
    work(workspace)
    assert list(finalized(workspace)) == ["d1", "d2"]
    assert "no document that answers" in refused(
        "annotate",
        "init",
        tmp_path / "corpus",
        "--annotators",
        "ana",
        "--checks",
        tmp_path / "corpus",
        "-w",
        tmp_path / "w",
    )


def test_a_careless_persons_work_is_done_again_and_counts_no_more(tmp_path):
    workspace = started(tmp_path, texts(6), ("ana", "ben", "cho"))
    work(workspace, ben=careless)
    before = people(workspace)
    assert [before[name]["upheld"] for name in ("ana", "ben", "eva")] == [1, 0, None]
    item = rows_of(workspace, "ben")[0]["id"]
    assert sum(cli_json("annotate", "redo", "ben", "-w", workspace).values()) > 0
    assert "still open" in refused("annotate", "finalize", "-o", tmp_path / "early", "-w", workspace)
    work(workspace, ben=careless)
    assert arguments(workspace) == [TRUTH] * 6
    report = qam.agreement(workspace)
    assert (report["annotators"], report["cohen_kappa"]["value"]) == (["ana", "cho"], 1)
    assert "ben" in [answer["person"] for answer in qam.item_history(workspace, item)["history"]]
    assert "All answers of 1 further annotator were set aside" in methods(workspace)
    assert methods(workspace).startswith("2 annotators worked on")
    assert qam.redo(workspace, "ben") == {}
    assert "cannot take over" in refused("annotate", "reassign", "--from", "ana", "--to", "ben", "-w", workspace)
    assert "--to" in refused("annotate", "redo", "ana", "-w", workspace)
    assert people(workspace)["ana"]["active"]


def test_a_careless_adjudicators_rulings_are_made_again(tmp_path):
    workspace = started(tmp_path, texts(1), ask="claims")
    work(workspace, ben=careless, eva=careless)
    assert arguments(workspace) != [Argument(TRUTH.claims)]
    assert qam.redo(workspace, "eva", target="fay") == {"fay": 14}
    work(workspace)
    assert arguments(workspace) == [Argument(TRUTH.claims)]


def test_a_second_pilot_is_measured_apart_and_so_it_is_in_the_release(tmp_path):
    workspace = started(tmp_path, texts(8), pilot=28)
    work(workspace, ben=careless)
    assert "grow --pilot" in qam.campaign_status(workspace)["next"][-1]
    (tmp_path / "claims.md").write_text("Clearer now.")
    cli("annotate", "grow", "--pilot", 28, "--claim-guidelines", tmp_path / "claims.md", "-w", workspace)
    work(workspace)
    qam.grow_campaign(workspace)
    work(workspace)
    assert arguments(workspace) == [TRUTH] * 8
    report, status = qam.agreement(workspace, html=tmp_path / "a.html"), qam.campaign_status(workspace)
    assert report["pilot"]["cohen_kappa"]["value"] < 0
    assert (
        report["pilot-2"]["layers"]["claim"]["cohen_kappa"]["value"] == status["layers"]["claim"]["pilot-2_kappa"] == 1
    )
    assert [its["items"] for its in (report["pilot"], report["pilot-2"], report)] == [28, 28, 56]
    assert "in pilot 2: claim 1.000" in cli("annotate", "status", "-w", workspace).stdout
    assert "The items of the 2 pilots are not in these figures" in card(workspace)
    assert qam.agreement(tmp_path / "release" / "ratings.csv")["pilot-2"]["items"] == 28
    assert "none is left" in refused("annotate", "grow", "--pilot", 5, "-w", workspace)


def test_renaming_and_merging_lose_no_answer_pulled_or_not(tmp_path):
    def ben(row):
        return {"Expert": "Research", "Case": "Others"}.get(true_label(row), true_label(row))

    workspace = started(tmp_path, texts(1))
    for _ in ("claims", "evidence"):
        push(workspace)
        type_in(workspace, ben=ben)
        pull(workspace)
    push(workspace)
    type_in(workspace)  # The rulings are typed under the old names, and not pulled yet.
    cli("annotate", "grow", "--rename", "case=Story", "--rename", "Expert=Research", "-w", workspace)
    assert qam.campaign_status(workspace)["disputed"] == 1
    assert [counts["new"] + counts["changed"] + counts["problems"] for counts in pull(workspace).values()] == [0, 0, 2]
    assert not any(sent["open"] for sent in push(workspace).values())
    assert {row["label"] for row in rows_of(workspace, "ana")} == {"Support", "Against", "No", "Story", "Research"}
    cli("annotate", "grow", "--rename", "Story=Example", "-w", workspace)
    pull(workspace)
    assert arguments(workspace)[0].links == {(2, 2): "Research", (2, 3): "Example", (5, 3): "Research"}
    assert list(qam.agreement(workspace)["layers"]["type"]["labels"]) == [
        "Example",
        "Research",
        "Explanation",
        "Others",
    ]
    assert "Expert and Research were merged into Research" in methods(workspace)
    assert "Story" not in methods(workspace)


@pytest.mark.parametrize(
    ("renames", "cause"),
    [
        (["Case=Expert", "Expert=Case"], "cannot name another label"),
        (["Support=For"], "not a label"),
        (["Case"], "needs one new name"),
        (["Case=No"], "Rename it"),
    ],
)
def test_a_renaming_that_would_mix_answers_up_changes_nothing(tmp_path, renames, cause):
    workspace = started(tmp_path, texts(1))
    before = qam.campaign_status(workspace)
    assert cause in refused("annotate", "grow", *(f"--rename={pair}" for pair in renames), "-w", workspace)
    assert qam.campaign_status(workspace) == before


def test_one_annotator_alone_marks_claims_and_a_second_campaign_adds_evidence(tmp_path):
    qam.write_documents(tmp_path / "corpus" / "documents.jsonl", texts(2))
    workspace = tmp_path / "first" / "workspace"
    assert "--adjudicator" in refused("annotate", "init", tmp_path / "corpus", "--annotators", "a,b", "-w", workspace)
    cli("annotate", "init", tmp_path / "corpus", "--annotators", "ana", "--ask", "claims", "-w", workspace)
    work(workspace)
    assert [path.name for path in workspace.with_name("sheets").glob("*.csv")] == ["ana.claims.csv"]
    assert arguments(workspace) == [Argument(TRUTH.claims)] * 2
    assert qam.campaign_status(workspace)["kappa"] is qam.agreement(workspace)["cohen_kappa"]["value"] is None
    assert "no adjudicator" in refused("annotate", "refer", "--noted", "-w", workspace)
    text = card(workspace)
    assert "Evidence was not asked for. Each item had one annotator, so agreement was not measured." in text
    assert "evidence.md" not in text

    second = started(tmp_path / "second", finalized(workspace).values())
    assert [text.argument for text in finalized(second, partial=True).values()] == [None] * 2, (
        "not yet known to have none"
    )
    work(second)
    assert list(qam.campaign_status(second)["questions"]) == ["evidence"]
    assert arguments(second) == [TRUTH] * 2
    assert "Each claim that came without evidence (6 in all) was given to 2 annotators" in card(second)
    assert "`imported, completed`" in card(second)


def test_imported_documents_are_asked_only_for_what_they_lack(tmp_path):
    partly = Argument({**TRUTH.claims, 5: None}, {**TRUTH.links, (2, 3): None})
    workspace = started(tmp_path, [*texts(1, "new"), *texts(1, "whole", TRUTH), *texts(1, "part", partly)])
    push(workspace)
    asked = [(row["document"], row.get("claim_number"), row["number"]) for row in rows_of(workspace, "ana")]
    assert [row for row in asked if row[0] != "new0"] == [("part0", None, "5"), ("part0", "2", "3")]
    sheet = tmp_path / "sheets" / "ana.stances.csv"
    write_csv(sheet, [row | {"done": "x"} for row in read_csv(sheet)])
    pull(workspace)
    assert [entry["problem"] for entry in people(workspace)["ana"]["redo"]] == ["this row needs a label"]
    cli("annotate", "status", "-w", workspace, "--html", tmp_path / "status.html")
    assert "at ana.stances.csv, row" in (tmp_path / "status.html").read_text(), "and no folder of this machine"
    work(
        workspace, ben=lambda row: "Support" if row["document"] == "part0" and row["number"] == "5" else true_label(row)
    )
    assert arguments(workspace) == [TRUTH] * 3
    report, status = qam.agreement(workspace, html=tmp_path / "a.html"), qam.campaign_status(workspace)
    assert report["layers"]["stance"]["cohen_kappa"]["value"] == status["layers"]["stance"]["kappa"] < 1
    assert "Sentence 5 of part0" in (tmp_path / "a.html").read_text()
    assert "Each claim that came without a stance (1 in all) got one from 2 annotators" in card(workspace)


def test_a_typing_campaign_keeps_the_types_that_are_given(tmp_path):
    workspace = started(tmp_path, texts(1, argument=Argument(TRUTH.claims, {**TRUTH.links, (2, 3): None})))
    push(workspace)
    assert [row["evidence"] for row in rows_of(workspace, "ana")] == ["Sentence 3 of d0 is here."]
    work(workspace, ana=lambda row: "Case", ben=lambda row: "Case")
    assert arguments(workspace) == [TRUTH]
    start = ("annotate", "init", tmp_path / "final", "--annotators", "ana", "-w", tmp_path / "again")
    assert "--ask types" in refused(*start)
    assert cli_json(*start, "--ask", "types")["items"] == 2


def test_someone_silent_for_days_is_stuck(tmp_path, monkeypatch):
    workspace = started(tmp_path, texts(1))
    assert qam.campaign_status(workspace)["stuck"] == []
    monkeypatch.setattr("qam.annotation.advice._days_since", lambda moment: 4)
    assert [
        entry["person"]
        for entry in cli_json("annotate", "status", "-w", workspace, "--html", tmp_path / "s.html")["stuck"]
    ] == ["ana", "ben"]
    assert "has answered nothing for 4 days" in (tmp_path / "s.html").read_text()


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_a_leads_commands_ends_in_the_true_corpus(tmp_path, seed):
    generator, newcomers, name = random.Random(seed), iter("klmnopqrs"), "Case"
    qam.write_documents(tmp_path / "gold.documents.jsonl", texts(2, "g", TRUTH))
    workspace = started(tmp_path, texts(5), ("ana", "ben", "cho"), pilot=14, checks=tmp_path / "gold.documents.jsonl")
    for step in range(9):
        push(workspace)
        type_in(workspace, ben=careless)
        team = [who for who, its in people(workspace).items() if its["active"] and its["role"] == "annotator"]
        with suppress(qam.QamError):  # As when no sentence is left for a pilot.
            match generator.choice(["rename", "pilot", "grow", "redo", "reassign"]):
                case "rename":
                    qam.grow_campaign(workspace, up_to=0, rename={name: (name := f"Story {step}")})
                case "pilot":
                    qam.grow_campaign(workspace, pilot=14)
                case "grow":
                    qam.grow_campaign(workspace, up_to=14 * step)
                case "redo":
                    qam.redo(workspace, generator.choice(team), target=next(newcomers))
                case "reassign":
                    qam.reassign(workspace, generator.choice(team), next(newcomers))
        pull(workspace)
    qam.grow_campaign(workspace)
    work(workspace, ben=careless)
    assert arguments(workspace) == [Argument(TRUTH.claims, {**TRUTH.links, (2, 3): name})] * 5
    status, report = qam.campaign_status(workspace), qam.agreement(workspace)
    assert status["layers"]["claim"]["kappa"] == pytest.approx(report["layers"]["claim"]["cohen_kappa"]["value"])
    assert not {who for who, its in status["people"].items() if its["redone"]} & set(report["annotators"])
    assert "each document's claims, and then for the evidence of each claim" in card(workspace)
