import pytest

import qam
from qam.corpus.resplit import reduced_split
from qam.corpus.schemes import read_scheme
from qam.corpus.splits import read_corpus
from tests.helpers import SAMPLE, cli, cli_json, refused, window, write_json

COUNTS = ("topics", "documents", "paragraphs", "claims", "evidence", "quadruplets")


def test_stats_give_the_papers_table_2(data):
    stats = cli_json("stats", data / "qam")
    assert [stats["dev"][name] for name in COUNTS] == [52, 80, 326, 358, 808, 938]
    assert [stats["test"][name] for name in COUNTS] == [53, 82, 342, 375, 948, 1098]


def test_the_reduced_split_leaves_out_what_overlaps_test(data):
    published = read_corpus(data / "qam")
    splits, left_out = reduced_split(published["dev"], published["test"])
    assert left_out == ["117_1", "117_7", "42_1"]
    assert {name: len(split.documents) for name, split in splits.items()} == {"train": 64, "dev": 13}


def test_stats_count_a_sentence_once_however_many_windows_hold_it(tmp_path):
    stats = qam.corpus_stats(write_json(tmp_path / "dev.json", [window(), window("2_1")]))["dev"]
    assert [stats[name] for name in COUNTS] == [1, 2, 2, 1, 1, 1]
    assert stats["types"]["Case"] == 1


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ((0, 2, "1", "Case"), "evidence index 2 is out of range"),
        ((-1, 1, "1", "Case"), "claim index -1 is out of range"),
        ((True, 1, "1", "Case"), "the claim is True"),
        ((0, 1, "0", "Case"), "the stance is '0'"),
        ((0, 1, "1"), "is not [claim, evidence, stance, type]"),
        ((0, 1, "1", "Reserch"), "Did you mean 'Research'?"),
    ],
)
def test_validate_names_each_broken_label(tmp_path, label, message):
    result = cli(
        "validate", write_json(tmp_path / "dev.json", [window(labels=[label]), window(), window(labels=[label])])
    )
    assert result.exit_code == 1
    assert result.stderr.count(message) == 2
    assert "dev.json, window 3" in result.stderr


def test_validate_warns_of_leaks_between_splits(tmp_path):
    shared = ("This long sentence is in two articles.", "Short one.")
    write_json(tmp_path / "dev.json", [window("1"), window("2", shared), window("5")])
    write_json(tmp_path / "test.json", [window("1"), window("3", [text.upper() for text in shared])])
    assert cli_json("validate", tmp_path) == {
        "errors": [],
        "warnings": ["Article 1 is in both dev and test.", "Article 2 of dev shares 1 sentence(s) with test."],
    }


@pytest.mark.parametrize(
    ("content", "message"), [("[]", "no windows"), ('[\n{"doc_id": "1', "line 2"), ("[1]", "window 1")]
)
def test_a_file_that_is_no_split_is_refused(tmp_path, content, message):
    (tmp_path / "dev.json").write_text(content)
    assert message in refused("stats", tmp_path / "dev.json")


@pytest.mark.parametrize(("by", "key"), [("document", "doc_id"), ("topic", "topic")])
def test_split_is_seeded_complete_and_keeps_groups_whole(tmp_path, by, key):
    def split(name, seed):
        cli_json("split", SAMPLE / "qam", "-o", tmp_path / name, "--by", by, "--seed", seed, "--ratio", "2:1:1")
        return {name: split.entries for name, split in read_corpus(tmp_path / name).items()}

    corpus = split("a", 1)
    assert corpus == split("b", 1) != split("c", 2)
    groups = [{getattr(w, key) for w in windows} for windows in corpus.values()]
    total = len(set().union(*groups))
    assert [len(group) for group in groups] == [total // 2, total // 4, total // 4]
    assert {w for windows in corpus.values() for w in windows} == {
        w for split in read_corpus(SAMPLE / "qam").values() for w in split.entries
    }


@pytest.mark.parametrize("ratio", ["8:1", "0:0:0", "1:-1:1", "nan:1:1", "a:b:c"])
def test_split_refuses_a_bad_ratio(tmp_path, ratio):
    assert "8:1:1" in refused("split", SAMPLE / "qam", "-o", tmp_path / "out", "--ratio", ratio)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.toml", 'labels = ["Fact", "Hunch"]'),
        ("s.toml", '[[labels]]\nname = "Fact"\n[[labels]]\nName = " Hunch"'),
        ("s.json", '["Fact", "Hunch"]'),
        ("s.txt", "Fact\r\n\r\nHunch "),
    ],
)
def test_a_scheme_in_each_form(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert [(x.name, x.hotkey) for x in read_scheme(tmp_path / name).labels] == [("Fact", "1"), ("Hunch", "2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('lables = ["A", "B"]', "Did you mean 'labels'"),
        ('labels = ["A"]', "at least two"),
        ('labels = ["A", "a "]', "occurs twice"),
        ('labels = ["A", "B|C"]', "Rename it"),
        ('format_version = 2\nlabels = ["A", "B"]', "Upgrade qam"),
    ],
)
def test_a_bad_scheme_is_refused(tmp_path, content, message):
    (tmp_path / "s.toml").write_text(content)
    with pytest.raises(qam.QamError, match=message):
        read_scheme(tmp_path / "s.toml")
