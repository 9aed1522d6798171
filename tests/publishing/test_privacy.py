import hashlib
import json
import unicodedata
from dataclasses import replace

import pytest

import qam
from qam.publishing.names import Team
from qam.publishing.privacy import Redactor
from tests.annotation.question_helpers import answer_open_pages, document, started
from tests.helpers import cli, cli_json, read_csv, window, write_csv, write_json
from tests.publishing.helpers import annotated, card, corpus_of, everything_in, files_of, loaded, rows_of

TEAM = ["bernd_mueller", "maria-garcia@uni.example", "Li", "José"]
ESSAYS = ["Cars are loud. They wake us.", "Buses are slow. We wait.", "Bikes are cheap. All have one."]


def finished(folder, documents, people=("ana", "ben"), **options):
    """The two agree on each document's first sentence, and differ on the second in every other document."""
    workspace, names = started(folder, documents, people, reach=1, **options), [d.id for d in documents]
    agreed = {(name, None, 0): "Support" for name in names} | {(name, 0, 1): "Case" for name in names}
    for person in [*people, "eva"] * 2:
        own = {(name, None, 1): "Against" for name in names[::2] if person == people[0]}
        answer_open_pages(workspace, person, agreed | own)
    qam.finalize(workspace, folder / "final")
    return folder / "final", workspace


@pytest.mark.parametrize("without_text", [False, True])
def test_the_names_of_files_leave_no_trace(tmp_path, without_text):
    """Not in an id, a hash or an order: the same essays under other names give the same bytes."""
    for folder, names in {
        "one": ["Abel 7a.txt", "Tom Berg 7b.txt", "zoe/a.md"],
        "two": ["Zed", "m@x.org", "Ed"],
    }.items():
        texts = [replace(document(f"essay {n}", 3), id=name) for n, name in enumerate(names)]
        workspace = started(tmp_path / folder, sorted(texts, key=lambda d: d.id), reach=1)
        for person in ["ana", "ben", "eva"] * 2:
            answer_open_pages(workspace, person, {(names[0], None, 1): "Support", (names[2], None, 0): "Against"})
        qam.finalize(workspace, tmp_path / folder / "final")
        output = tmp_path / folder / "release"
        summary = qam.release(tmp_path / folder / "final", output, workspace=workspace, without_text=without_text)
        assert (sorted(summary["ids"]), sorted(summary["ids"].values())) == (sorted(names), ["1", "2", "3"])
    assert files_of(tmp_path / "one" / "release") == files_of(tmp_path / "two" / "release")


def test_an_id_with_a_word_becomes_a_free_number(tmp_path):
    codes, names = (
        ["2", "007", "4_11", "r17", "doc-3", "2024/3"],
        ["Tom Berg", "tberg7", "7b/Li", "3.txt", "李明", "jo@x.org"],
    )
    write_csv(tmp_path / "t.csv", [{"id": name, "text": f"Essay {n}."} for n, name in enumerate([*names, *codes])])
    cli("import", tmp_path / "t.csv", "-o", tmp_path / "corpus", "--topic", "Cars")
    assert "6 id(s) might name someone" in cli("release", tmp_path / "corpus", "-o", tmp_path / "release").stdout
    assert [d.id for d in qam.read_documents(tmp_path / "release")] == [*codes, *"134567"]
    cli("release", tmp_path / "corpus", "-o", tmp_path / "release", "--force", "--keep-ids")
    assert [d.id for d in qam.read_documents(tmp_path / "release")] == [*names, *codes]


def test_a_document_keeps_one_number_across_its_windows_and_topics(tmp_path):
    entries = [
        window("Tom.txt", ["One.", "Two."]),
        window("Ann.txt", ["Six.", "Ten."]),
        window("Tom.txt", ["Two.", "End."]),
    ]
    write_json(tmp_path / "dev.json", [*entries, entries[0] | {"topic": "Another"}])
    ids = qam.release(tmp_path / "dev.json", tmp_path / "release")["ids"]
    windows = qam.read_split(tmp_path / "release" / "dev.json")
    assert [w.sentences[0] for w in windows if w.doc_id == ids["Tom.txt"]] == ["One.", "Two.", "One."]
    assert [w.doc_id for w in windows] == sorted(w.doc_id for w in windows)


def test_numbered_documents_are_restored_and_a_changed_file_is_named(tmp_path):
    (essays := tmp_path / "essays").mkdir()
    for name, text in zip(["Tom Berg 7b.txt", "1.txt", "2.txt"], ESSAYS, strict=True):
        (essays / name).write_text(text)
    cli("import", essays, "-o", tmp_path / "corpus", "--topic", "Cars")
    ids = cli_json("release", tmp_path / "corpus", "-o", tmp_path / "release", "--without-text")["ids"]
    assert "Berg" not in everything_in(tmp_path / "release")
    cli("restore", tmp_path / "release", essays, "-o", tmp_path / "whole")
    expected = {ids[d.id]: replace(d, id=ids[d.id]) for d in qam.read_documents(tmp_path / "corpus")}
    assert {d.id: d for d in qam.read_documents(tmp_path / "whole")} == expected
    for name in ("1.txt", "2.txt"):
        (essays / name).write_text(f"Another text, {name}.")
    result = cli("restore", tmp_path / "release", essays, "-o", tmp_path / "partly", "--json")
    summary = json.loads(result.stdout)
    assert (summary["differing"], sorted(summary["missing"])) == ([], sorted([ids["1.txt"], ids["2.txt"]]))
    assert f"{essays / '1.txt'} differs from every released text" in result.stderr


def test_a_document_that_was_taken_out_leaves_no_trace(tmp_path):
    """The release is that of a campaign which never had it, also over an earlier one whose card was edited."""
    kept, withdrawn = [document(f"d{n}", 3) for n in range(4)], document("d9", 5, topic="A rare topic")
    alone, workspace = finished(tmp_path / "never", kept)
    qam.release(alone, tmp_path / "never" / "release", workspace=workspace)
    final, workspace = finished(tmp_path, [*kept, withdrawn])
    qam.release(final, tmp_path / "release", workspace=workspace)
    assert all(word in everything_in(tmp_path / "release") for word in ("d9 is here", ",d9,", "A rare topic"))
    for release in (tmp_path / "release", tmp_path / "never" / "release"):
        (release / "README.md").write_text((release / "README.md").read_text() + "\nOur thanks to the school.\n")
    qam.write_documents(final / "documents.jsonl", qam.read_documents(final)[:4], force=True)
    qam.release(final, tmp_path / "release", workspace=workspace, force=True)
    assert files_of(tmp_path / "release") == files_of(tmp_path / "never" / "release")


@pytest.mark.parametrize(
    "changed",
    [lambda d: replace(d, argument=None), lambda d: replace(annotated("another text", {}, {}), id=d.id)],
    ids=["its labels are hidden", "another text has its id"],
)
def test_ratings_go_only_with_the_labels_that_they_led_to(tmp_path, changed):
    final, workspace = finished(tmp_path, [document(name, 3) for name in "abc"])
    first, *others = qam.read_documents(final)
    qam.release(corpus_of(tmp_path / "new", train=others, test=[changed(first)]), tmp_path / "out", workspace=workspace)
    assert {row["document"] for row in read_csv(tmp_path / "out" / "ratings.csv")} == {"b", "c"}
    assert rows_of(card(tmp_path / "out")[1])["Items"][0] == "6"


def test_a_split_alone_has_the_ratings_and_figures_of_its_own_sentences(typed, tmp_path):
    windows = qam.read_split(typed / "split" / "train.json")[1:]
    qam.write_split(tmp_path / "train.json", windows)
    qam.release(tmp_path / "train.json", tmp_path / "release", workspace=typed / "workspace")
    sentences = {(w.doc_id, hashlib.sha256(s.encode()).hexdigest()) for w in windows for s in w.sentences}
    ratings = read_csv(tmp_path / "release" / "ratings.csv")
    assert {(row["document"], row["sentence_sha256"]) for row in ratings} <= sentences
    report, rows = qam.agreement(tmp_path / "release"), rows_of(card(tmp_path / "release")[1])
    assert 0 < report["items"] < qam.agreement(typed / "workspace")["items"]
    assert rows["Items"][0] == rows["Which type of evidence is it?"][0] == str(report["items"])
    assert rows["Cohen's kappa"][0].startswith(f"{report['cohen_kappa']['value']:.3f}")


def test_the_guidelines_cite_nothing_that_the_release_withholds(tmp_path):
    documents = [replace(document(f"essay {n}", 3), id=name) for n, name in enumerate(["Tom Berg.txt", "cars.txt"])]
    written = "As in Tom Berg's, on cars:\n> Sentence 1 of\n> essay 0 is here.\n"
    written += 'See "Sentence 2 of essay 1 is here" (cars.txt).'
    (tmp_path / "claims.md").write_text(written)
    final, workspace = finished(tmp_path, documents, claim_guidelines=tmp_path / "claims.md")

    def published(**options):
        qam.release(final, tmp_path / "release", workspace=workspace, force=True, **options)
        return (tmp_path / "release" / "guidelines" / "claims.md").read_text()

    assert published(keep_ids=True) == written + "\n"
    assert (
        published(without_text=True)
        == 'As in [document]\'s, on cars:\n> [quotation].\nSee "[quotation]" ([document]).\n'
    )
    qam.write_documents(final / "documents.jsonl", qam.read_documents(final)[1:], force=True)
    assert published(keep_ids=True) == "As in [document]'s, on cars:\n> [quotation].\n" + written.split("\n")[-1] + "\n"


@pytest.mark.parametrize(
    ("team", "written", "published"),
    [
        (TEAM, "Ask Li, or Bernd Mueller.", "Ask [name], or [name]."),
        (
            TEAM,
            "Müller's rule, Müllers Regel, MULLER, Mueller, Bernd",
            "[name]'s rule, [name] Regel, [name], [name], [name]",
        ),
        (TEAM, "María García and Garcia-Maria", "[name] and [name]"),
        (TEAM, unicodedata.normalize("NFD", "José, Jose, josé@uni.example"), "[name], [name], [e-mail address]"),
        (TEAM, "@bmueller, BerndMueller, **bernd**, _Li_", "@[name], [name], **[name]**, _[name]_"),
        (TEAM, "Like a list, <li>, Lies, Marian", None),
        ([unicodedata.normalize("NFD", "Zoë Søndergård")], "Zoe Soendergaard, Sondergard", "[name], [name]"),
        (
            ["berndmueller", "jbrown"],
            "Ask Bernd Müller or Brown about brown bears",
            "Ask [name] or [name] about brown bears",
        ),
        (["a", "b", "will"], "A claim will do. Will it work? Will bans help? It WILL, in plan b.", None),
        (["will", "mark"], "Ask Will. Mark decides, and Will's vote", "Ask [name]. [name] decides, and [name]'s vote"),
        (["mark", "may"], "- Mark each claim, as you may since May 2020.\n# How To Mark Claims", None),
        (["bill.young"], "The young pay the bill. Bill Young, bill.young", "The young pay the bill. [name], [name]"),
        (
            ["Justin Case", "expert"],
            "Choose Case, or ask Justin Case or an expert",
            "Choose Case, or ask [name] or an expert",
        ),
        (["李明", "s1234567"], "请问李明。 s1234567", "请问[name]。 [name]"),
        (["Jörg Weiß", "Annotator B"], "Joerg Weiss, Annotator B, the annotator", "[name], [name], the annotator"),
        ([], "From /Users/jo smith/My Files/a.txt and nowhere else", "From [path] and nowhere else"),
        ([], r"In C:\Users\Jo Smith\a.txt, and/or ../jo/b.txt.", "In [path], and/or [path]."),
        (["ana"], "A banana at https://example.org/home/jo/ 3/4", None),
    ],
)
def test_names_go_in_any_spelling_and_ordinary_words_stay(team, written, published):
    assert Redactor(Team(team, ["Case"])).prose(written, "a text") == (published or written)


def test_the_team_is_named_nowhere_whichever_workspace_is_given(tmp_path, monkeypatch):
    asked = "Ask Li, or Bernd Müller"
    labels = [{"name": "Case", "description": asked}, "Other"]
    scheme = write_json(tmp_path / "scheme.json", {"name": "José's", "labels": labels, "guidelines_text": asked})
    documents = [replace(document("a", 3), metadata={"by": "li", "note": "from María García"})]
    final, workspace = finished(tmp_path, documents, TEAM, scheme=scheme)
    monkeypatch.chdir(tmp_path)
    workspace.rename("qam-workspace")
    for options in (["-w", "qam-workspace"], []):
        cli("release", final, "-o", "release", "--metadata", "by,note", "--force", *options)
        published = everything_in(tmp_path / "release")
        assert [name for name in ("Li,", "Bernd", "Müller", "José", "García") if name in published] == []
        assert (tmp_path / "release" / "guidelines" / "evidence-types.md").read_text() == "Ask [name], or [name]\n"
    assert loaded(tmp_path / "release", tmp_path)["train"][0]["metadata"] == {"by": "[name]", "note": "from [name]"}
    cli("release", final, "-o", "release", "--force", "--keep", "Li")
    assert (tmp_path / "release" / "guidelines" / "evidence-types.md").read_text() == "Ask Li, or [name]\n"
