import json
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

import qam
from qam.corpus.document_files import document_to_json
from qam.text.splitting import split_by_lines, split_document
from tests.test_any_input import VALUES, places

PIECES = ["Cars are loud. ", "So *it* is", "\n", "\r\n", "\n\n# ", "\n- ", "\u2028", "\x85", "é😀", '"', "\\", "\0"]
SOUND = document_to_json(
    replace(split_document("a", "T", "Cars are *loud*. So it is."), argument=qam.Argument({0: None}, {(0, 1): "Case"}))
)


@st.composite
def documents(draw):
    text = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=12)))
    document = draw(st.sampled_from([split_document, split_by_lines]))("a b.txt", "A topic", text)
    indices = st.sampled_from(range(len(document.sentences))) if document.sentences else st.nothing()
    claims = draw(st.dictionaries(indices, st.sampled_from([*qam.Stance, None]))) if document.sentences else {}
    pairs = st.tuples(st.sampled_from(list(claims)), indices) if claims else None
    links = draw(st.dictionaries(pairs, st.sampled_from(["Case", "Hearsay", None]))) if claims else {}
    scores = [dict.fromkeys(scored, draw(st.floats(0, 1))) for scored in (claims, links)]
    argument = draw(st.sampled_from([None, qam.Argument(claims, links), qam.Argument(claims, links, *scores)]))
    metadata = draw(st.dictionaries(st.sampled_from(["year", "Text", ""]), st.none() | st.integers() | st.text()))
    return replace(document, argument=argument, metadata=metadata)


@given(document=documents())
def test_what_is_written_comes_back(tmp_path_factory, document):
    path, written = tmp_path_factory.getbasetemp() / "round.jsonl", [document, replace(document, topic="Another")]
    qam.write_documents(path, written, force=True)
    assert qam.read_documents(path) == written


@given(draw=st.data())
def test_any_value_in_any_place_is_read_or_refused(tmp_path_factory, draw):
    folder, holder = tmp_path_factory.mktemp("any-document"), [json.loads(json.dumps(SOUND))]
    container, key = draw.draw(st.sampled_from(list(places(holder))))
    container[key] = draw.draw(VALUES)
    (folder / "documents.jsonl").write_text(json.dumps(holder[0]))
    with suppress(qam.QamError):
        read = qam.read_documents(folder)
        qam.import_documents(folder, folder / "copy")
        assert qam.read_documents(folder / "copy") == read


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"text": "Short."}, "outside the text"),
        ({"claims": [{"sentence": 2}]}, "out of range"),
        ({"claims": []}, "not among the 'claims'"),
        ({"claims": [{"sentence": 0, "stance": "maybe"}]}, "the stance is 'maybe'"),
        ({"claims": [{"sentence": 0, "score": 50}]}, "from 0 to 1"),
        ({"format_version": 2}, "Upgrade qam"),
        ({"format_version": 1.5}, "not a whole number"),
        ({"sentences": [{"start": 0, "end": 3.5}]}, "whole numbers"),
        ({"id": "a"}, "occurs twice"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, change, words):
    (tmp_path / "documents.jsonl").write_text(f"{json.dumps(SOUND)}\n{json.dumps(SOUND | {'id': 'b'} | change)}\n")
    with pytest.raises(qam.QamError, match=f"document 2.*{words}"):
        qam.read_documents(tmp_path)


@pytest.mark.parametrize("written_as", [float, str])
def test_whole_numbers_may_come_back_from_pandas_as_floats_or_text(tmp_path, written_as):
    sound = SOUND | {"id": "7"}
    changed = json.loads(json.dumps(sound | {"id": 7}), parse_int=written_as)
    for name, entry in (("sound", sound), ("changed", changed)):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(entry))
    assert qam.read_documents(tmp_path / "changed.jsonl") == qam.read_documents(tmp_path / "sound.jsonl")


def test_a_text_that_was_edited_under_its_offsets_gets_a_warning(tmp_path, caplog):
    edited = SOUND | {"id": "b", "text": SOUND["text"].replace("Cars", "Big cars")}
    (tmp_path / "documents.jsonl").write_text(f"{json.dumps(SOUND)}\n{json.dumps(edited)}\n")
    qam.read_documents(tmp_path)
    assert "inside a word in 1 document(s), such as 'b'" in caplog.text
