"""Whatever a file holds, each parser gives a result or qam's own error."""

import copy
import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, strategies as st

import qam
from qam.corpus.fragments import read_fragments
from qam.corpus.iam.files import read_blocks, read_stances
from qam.corpus.schemes import default_scheme, read_scheme
from qam.files import text
from qam.files.tables import read_table
from qam.importing.sources import list_sources
from qam.importing.tables import Columns
from qam.models.base.recipes import load_recipe
from qam.paper.grid import Grid
from qam.paper.records import Record
from qam.templates import TEMPLATES
from qam.text.sentences import MOST_CHARACTERS, split_sentences
from tests.helpers import SAMPLE, refused, window, write_json

WORDS = st.sampled_from(["", " ", "1", "-1", "Case", "labels", "a@b", "\ud83d", "\0", "²", "../x"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 10**20) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=5,
)


def task(person):
    result = [{"from_name": "type", "value": {"choices": ["Case"]}}]
    return {"id": 1, "data": {"item": "x"}, "annotations": [{"id": 1, "completed_by": person, "result": result}]}


def gold_beside(path):
    return write_json(path.with_name("gold.json"), [window(), window()])


def documents(path):
    return [document.read() for document in list_sources([path], path.parent / "out", "T", Columns())]


JSON_READERS = {
    "split": ([window()], lambda path: qam.export(path, path.with_suffix(".csv"), force=True)),
    "validate": ([window()], qam.validate_corpus),
    "predictions": ([[[0, 1, "1", "Case"]], window()], lambda path: qam.evaluate(gold_beside(path), path)),
    "scheme": ({"format_version": 1, "guidelines": "", "labels": [{"name": "A", "hotkey": "a"}, "B"]}, read_scheme),
    "export": ([task(1), task({"id": 2, "email": "b@example.org"})], qam.agreement),
    "fragments": (
        [{"claim": "C", "evidence": "E", "type": "Case", "stance": 1}, {"topic": "T", "sentence": "S", "is_claim": 1}],
        lambda path: read_fragments([path], default_scheme()),
    ),
    "documents": ([{"id": 1, "text": "Some text."}], documents),
    "record": ({"system": "quadtag", "seed": 0, "test": None}, lambda path: Record.read(path.parent)),
}
TEXT_READERS = {
    "CEPE.txt": ("C\tT\tO\tA claim.\tA claim.\t1_1\tC-1\nO\tT\tE\tA claim.\tSo it is.\t1_1\tE-B-1\n", read_blocks),
    "stance.txt": ("C\tT\tA claim.\t1_1\t-1\n", read_stances),
    "ratings.csv": ("item,ana,ben\n1,A,A\n2,A,B\n3,B,B\n", qam.agreement),
    "documents.csv": ('id,text\n1,"One,\ntwo."\n2,Three.\n', documents),
    "scheme.toml": ('name = "N"\n[[labels]]\nname = "A"\n[[labels]]\nname = "B"\n', read_scheme),
    "scheme.txt": ("A\nB\n", read_scheme),
    "recipe.toml": ('epochs = 2\norder = "C-E-T-S"\n[quadtag]\ndropout = 0.1\n', load_recipe),
    "grid.toml": ('learning_rates = [1e-4]\n[[runs]]\nname = "a"\nsystem = "tagging"\nrecipe = { steps = 1 }\n', Grid),
}
MARKS = st.lists(st.sampled_from([*'\t\n\r,;|"[]{}=.-# 019eCO\\', "\xe9", "\ufeff", "nan"]), max_size=3).map("".join)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", JSON_READERS)
@given(draw=st.data())
def test_json_with_any_value_in_any_place(tmp_path_factory, name, draw):
    sound, read = JSON_READERS[name]
    path = tmp_path_factory.getbasetemp() / f"any-{name}" / "record.json"
    read(write_json(path, sound))
    holder = [copy.deepcopy(sound)]
    every = list(places(holder))
    container, key = every[draw.draw(st.integers(0, len(every) - 1))]
    container[key] = draw.draw(VALUES)
    with suppress(qam.QamError):
        read(write_json(path, holder[0]))


@pytest.mark.parametrize("name", TEXT_READERS)
@given(edits=st.lists(st.tuples(st.integers(0, 90), st.integers(0, 4), MARKS), min_size=1, max_size=3))
def test_text_with_any_slip(tmp_path_factory, name, edits):
    content, read = TEXT_READERS[name]
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content.encode())
    read(path)
    for start, cut, inserted in edits:
        start %= len(content) + 1
        content = content[:start] + inserted + content[start + cut :]
    path.write_bytes(content.encode())
    with suppress(qam.QamError):
        read(path)


@given(
    st.sampled_from(list(TEMPLATES)),
    st.lists(
        st.sampled_from(["#", "1", "0", " ", ":", "|", ",", "[SEP]", "Case", "supports the topic", "positive", "²"])
    ),
)
def test_any_generated_text_names_only_sentences_that_exist(template, words):
    parsed = TEMPLATES[template].parse("".join(words), 3, ["Case"])
    assert all(0 <= index < 3 for q in parsed.quadruplets for index in q[:2])


def test_a_split_reads_the_same_however_it_was_typed(tmp_path):
    typed = {
        "Doc_ID": " 1_1",
        "TOPIC": "A topic ",
        "Sents": ["A claim.", " Its evidence."],
        "Labels": [["0", 1.0, "Support", " case"]],
    }
    (tmp_path / "typed.jsonl").write_bytes(f"\r\n{json.dumps(typed)}\r\n".encode("utf-16"))
    assert qam.read_split(tmp_path / "typed.jsonl") == qam.read_split(write_json(tmp_path / "clean.json", [window()]))


def test_a_recipe_reads_the_same_in_any_case_but_not_with_a_key_twice(tmp_path):
    (tmp_path / "r.toml").write_text('Precision = " AUTO"\nTemplate = "Default"\norder = "c-e-t-s"')
    assert load_recipe(tmp_path / "r.toml") == load_recipe()
    (tmp_path / "r.toml").write_text("epochs = 1\nEpochs = 2")
    with pytest.raises(qam.QamError, match="twice"):
        load_recipe(tmp_path / "r.toml")


@pytest.mark.parametrize("separator", [",", ";"])
def test_iam_that_went_through_a_spreadsheet_reads_the_same(tmp_path, separator):
    original = SAMPLE / "iam" / "stance" / "dev.txt"
    rows = [["My copy"], [], ["label", "topic", "sentence", "article", "stance"]]
    rows += (line.split("\t") for line in original.read_text().splitlines())
    lines = (separator.join(f'"{cell}"' if " " in cell else cell for cell in row) for row in rows)
    (tmp_path / "dev.txt").write_text("\n".join(lines))
    assert read_stances(tmp_path / "dev.txt") == read_stances(original)


@pytest.mark.parametrize("depth", [101, 900, 100_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    nested = "[" * depth + "]" * depth
    for name, content in (("a.json", nested), ("a.jsonl", f"1\n{nested}"), ("a.toml", f"labels = {nested}")):
        (tmp_path / name).write_text(content)
        with pytest.raises(qam.QamError, match="100 levels"):
            (text.read_toml if name == "a.toml" else text.read_json)(tmp_path / name)


def test_what_is_too_large_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "dev.json").open("wb") as sparse:
        sparse.truncate(text.MOST_BYTES + 1)
    assert "1,024 MiB" in refused("stats", tmp_path / "dev.json")
    with pytest.raises(qam.QamError, match="10,000,000 characters"):
        split_sentences("a" * (MOST_CHARACTERS + 1))
    monkeypatch.setattr(text, "MOST_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 10_001)
    with pytest.raises(qam.QamError, match="unpacked"):
        read_table(tmp_path / "packed.xlsx", ["id"])
    with pytest.raises(qam.QamError, match="limit"):
        text.read_stream(io.BytesIO(b" " * 10_001), "A pipe")
