"""Agreement between corpora that people annotated elsewhere, one for each."""

from dataclasses import replace
from itertools import combinations

import pytest
from sklearn.metrics import cohen_kappa_score

import qam
from qam import Argument, Stance
from tests.annotation.question_helpers import document
from tests.helpers import cli, cli_json, refused

FOR, AGAINST = Stance.SUPPORT, Stance.AGAINST


def corpus_of(folder, **arguments):
    documents = [replace(document(name, 30), argument=argument) for name, argument in arguments.items()]
    qam.write_documents(folder / "documents.jsonl", documents)
    return folder


def test_each_layer_is_what_one_counts_by_hand(tmp_path):
    ana = corpus_of(
        tmp_path / "ana",
        a=Argument({1: FOR, 5: FOR, 8: AGAINST}, {(1, 2): "Case", (1, 25): "Case", (5, 6): "Expert", (8, 9): "Case"}),
        b=Argument(),
        alone=Argument({0: FOR}),
    )
    ben = corpus_of(
        tmp_path / "ben",
        a=Argument({1: FOR, 5: AGAINST}, {(1, 2): "Case", (1, 3): "Case", (1, 25): "Research"}),
        b=Argument({4: FOR}),
    )
    report = cli_json("iaa", ana, ben)
    claim, stance, link, kind = (report["layers"][name] for name in ("claim", "stance", "link", "type"))
    assert report["annotators"] == ["ana", "ben"]
    assert [layer["items"] for layer in (claim, stance, link, kind)] == [60, 2, 12 + 16, 2]
    assert claim["f1"]["value"] == pytest.approx(2 * 2 / (3 + 3))
    # The link at a distance of 24 counts here, and so does the one whose claim only ana marked.
    assert link["f1"]["value"] == pytest.approx(2 * 2 / (4 + 3))
    chance = (3 / 60) ** 2 + (57 / 60) ** 2
    assert claim["cohen_kappa"]["value"] == pytest.approx((58 / 60 - chance) / (1 - chance))
    assert [(entry["document"], entry["claim"]) for entry in report["differences"]] == [("a", 1), ("b", 1)]


def test_a_document_that_two_people_split_differently_is_refused(tmp_path):
    ana = corpus_of(tmp_path / "ana", a=Argument())
    qam.write_documents(tmp_path / "ben" / "documents.jsonl", [replace(document("a", 29), argument=Argument())])
    assert "Sentence 29" in refused("iaa", ana, tmp_path / "ben")


def test_four_peoples_readings_of_court_judgments(data, tmp_path):
    people = sorted(folder.name for folder in (data / "echr").iterdir() if folder.is_dir())
    readings = {}
    for person in people:
        assert cli("import", data / "echr" / person, "--topic", "A violation?", "-o", tmp_path / person).exit_code == 0
        readings[person] = {d.id: d for d in qam.read_documents(tmp_path / person)}
    layers = cli_json("iaa", *(tmp_path / person for person in people))["layers"]

    def both_read(one, other):
        return [(readings[one][name], readings[other][name]) for name in readings[one].keys() & readings[other].keys()]

    pairs = [pair for one, other in combinations(people, 2) for pair in both_read(one, other)]
    assert len(pairs) == 8
    for layer, part in (("claim", "claims"), ("link", "links")):
        marks = [[set(getattr(reading.argument, part)) for reading in pair] for pair in pairs]
        f1 = 2 * sum(len(ours & theirs) for ours, theirs in marks) / sum(len(its) for pair in marks for its in pair)
        assert layers[layer]["f1"]["value"] == pytest.approx(f1)
    for pair in layers["claim"]["pairs"]:
        is_claim = [
            (number in ours.argument.claims, number in theirs.argument.claims)
            for ours, theirs in both_read(pair["a"], pair["b"])
            for number in range(len(ours.sentences))
        ]
        assert pair["kappa"] == pytest.approx(cohen_kappa_score(*zip(*is_claim, strict=True)))
    assert layers["stance"]["cohen_kappa"]["value"] is None


def test_the_paragraph_tells_how_few_documents_were_shared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abcd":
        corpus_of(tmp_path / name, shared=Argument({1: FOR}), **{f"{name}{n}": Argument() for n in range(3)})
    assert "Read a as one annotator's corpus: 4 annotated documents" in cli("iaa", *"abcd", "--html", "r.html").stdout
    assert (
        "4 annotators annotated 13 documents. Of these, 12 had 1 annotator and 1 had 4 annotators. Agreement is "
        "measured on the 1 document with two or more."
    ) in (tmp_path / "r.html").read_text()
