"""Nothing is learned from an article that a score will rest on."""

from dataclasses import replace

import pytest

import qam
from qam import Argument, Stance
from qam.corpus.splits import Split
from qam.models.training.data import load_training_data
from qam.models.training.folds import training_part
from qam.models.training.gold import Gold
from qam.text.splitting import split_document
from tests.helpers import cli, refused, write_json

PROMPT = "Write an essay on whether cars should be banned."


def essay(name, about, opening=""):
    text = f"{opening} Cars should leave the centre of {about} now. A survey of people in {about} says so."
    document = split_document(name, "Should we ban cars?", text)
    last = len(document.sentences) - 1
    return replace(document, argument=Argument({last - 1: Stance.SUPPORT}, {(last - 1, last): "Case"}))


def corpus_of(folder, **splits):
    for name, documents in splits.items():
        qam.write_documents(folder / f"{name}.documents.jsonl", documents)
    return folder


@pytest.fixture
def leaking(tmp_path, windows):
    one, two, three, four, *_ = (
        [w for w in windows if w.doc_id == name][:1] for name in dict.fromkeys(w.doc_id for w in windows)
    )
    copy = [replace(three[0], doc_id="copy")]
    for name, its in {"train": one + two + copy, "dev": two + four + three, "test": three}.items():
        qam.write_split(tmp_path / "corpus" / f"{name}.json", its)
    return tmp_path / "corpus", sorted([two[0].doc_id, three[0].doc_id, "copy"])


def test_articles_that_overlap_test_or_dev_are_left_out(tmp_path, leaking, recipe):
    corpus, overlapping = leaking
    record = qam.train("tagging", tmp_path / "run", data=corpus, recipe=recipe(epochs=1))
    assert (sorted(record["left_out"]), record["windows_seen"], record["data"]["dev"]["windows"]) == (overlapping, 1, 2)
    assert qam.train("tagging", tmp_path / "run", data=corpus, epochs=2)["windows_seen"] == 2


def test_a_run_that_began_with_them_goes_on_and_says_so(tmp_path, leaking, recipe):
    corpus, _ = leaking
    (corpus / "dev.json").unlink()
    qam.train("tagging", tmp_path / "run", train=corpus / "train.json", recipe=recipe(epochs=1))
    result = cli("train", "tagging", "--data", corpus, "-o", tmp_path / "run", "--epochs", 2)
    assert (result.exit_code, "began with 1 articles that overlap test" in result.stderr) == (0, True)


def test_documents_and_extra_rows_are_left_out_for_their_text_and_not_for_a_prompt_or_a_row_number(tmp_path):
    towns = ["Oslo", "Ghent", "Paris", "Leeds", "Graz", "Turin"]
    train = [essay(str(number), town, PROMPT) for number, town in enumerate(towns)]
    dev, test = (
        [essay("0", "Bern", PROMPT), essay("d", "Graz", PROMPT)],
        [essay("1", "Riga", PROMPT), essay("t", "Turin", PROMPT)],
    )
    corpus = corpus_of(tmp_path / "corpus", train=train, dev=dev, test=test)
    rows = [
        {"topic": "T", "sentence": f"A survey of people in {town} says so.", "is_claim": False}
        for town in ("Bern", "Riga", "Lyon")
    ]
    loaded = load_training_data(corpus, None, None, None, None, [write_json(tmp_path / "rows.json", rows)])
    assert (sorted(loaded.left_out), loaded.train.articles) == (["4", "5"], {"0", "1", "2", "3"})
    assert [row.text for row in loaded.extra.sentences] == ["A survey of people in Lyon says so."]


def test_a_fold_does_not_learn_from_a_copy_of_what_it_holds_out():
    letters = [essay(f"letter {number}", "Oslo") for number in range(6)]
    assert training_part(Gold(Split([*letters, essay("own", "Graz")])), {"letter 0"}).articles == {"own"}


def test_a_corpus_that_only_repeats_its_test_split_is_refused(tmp_path):
    corpus = corpus_of(tmp_path / "corpus", train=[essay("a", "Oslo")], test=[essay("b", "Oslo")])
    assert "Split them anew" in refused("train", "extractor", "--data", corpus, "-o", tmp_path / "run")
