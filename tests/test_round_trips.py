"""Write, read back and compare: a parser that does not crash may still misread."""

import csv
import io
import json

import pytest
from hypothesis import given, strategies as st

import qam
from qam.corpus.fragments import LoneSentence, Pair, read_fragments
from qam.corpus.iam.files import read_blocks, read_claim_rows
from qam.corpus.schemes import default_scheme, read_scheme, scheme_to_json
from qam.files.tables import read_table
from qam.labels import fold
from qam.schema import Quadruplet, Stance, Window
from qam.templates import TEMPLATES
from qam.text.sentences import split_sentences

PIECES = ["a", "Word", "1", "01", "1,5", " ", ", ", *",;|\"'\\#=[]{}:", "ée", "\u2019", "€", "sep=;", "NA"]


def texts(*more):
    return st.lists(st.sampled_from([*PIECES, *more]), min_size=1, max_size=5).map("".join).map(str.strip).filter(bool)


LINES = texts()
ANY_TEXT = texts("\n", "\t", "\U0001f600", "\u2028", "Ж", "\ufffe")
UNICODE = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])
SEPARATORS = st.sampled_from(",;\t|")
QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
STANCES = st.sampled_from(Stance)
TYPES = st.sampled_from(default_scheme().names)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips")


def save(draw, path, text):
    """In any encoding that can hold the text, with any line ends."""
    is_western = text.encode("cp1252", "ignore").decode("cp1252") == text
    encoding = draw(UNICODE | st.just("cp1252") if is_western else UNICODE)
    path.write_bytes(text.replace("\n", draw(LINE_ENDS)).encode(encoding))
    return path


def as_csv(rows, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(rows)
    return text.getvalue()


@given(data=st.data(), width=st.integers(1, 4), separator=SEPARATORS, quoting=QUOTING)
def test_a_table(folder, data, width, separator, quoting):
    header = ["text", "id", "topic", "note"][:width]
    row = st.tuples(ANY_TEXT if width > 1 else LINES, *[ANY_TEXT | st.just("")] * (width - 1)).map(list)
    rows = data.draw(st.lists(row, min_size=1, max_size=5))
    above = data.draw(st.sampled_from(["", "\n", f"sep={separator}\n", "Round one, final; Ann's\n\n"][: width + 1]))
    path = save(data.draw, folder / "table.csv", above + as_csv([header, *rows], separator, quoting))
    table = read_table(path, header)
    assert (table.header, [row.cells for row in table.rows]) == (header, rows)


def save_iam(draw, path, rows):
    """As IAM's authors wrote it, or as a spreadsheet saves it again."""
    if draw(st.booleans()):
        return save(draw, path, "".join("\t".join(row) + "\n" for row in rows))
    return save(draw, path, as_csv(rows, draw(SEPARATORS), draw(QUOTING)))


# In a file of one line, `"a""b"` could be IAM's text or a spreadsheet's quoting.
IAM_TEXT = LINES.filter(lambda text: '""' not in text)


@given(data=st.data(), rows=st.lists(st.tuples(IAM_TEXT, IAM_TEXT, st.none() | STANCES), min_size=1, max_size=4))
def test_iams_stances(folder, data, rows):
    written = [["C" if stance else "O", topic, text, "4_11", stance or "0"] for topic, text, stance in rows]
    found = read_claim_rows(save_iam(data.draw, folder / "stance.txt", written))
    assert list(found) == [(topic, text, bool(stance), stance, "4_11") for topic, text, stance in rows]


@given(data=st.data(), blocks=st.lists(st.lists(IAM_TEXT, min_size=2, max_size=3), min_size=1, max_size=3))
def test_iams_blocks(folder, data, blocks):
    rows = []
    for claim, *evidence in blocks:
        rows += [["C", "T", "O", claim, claim, "1_1", "C-1"]]
        rows += [["O", "T", "E", claim, text, "1_1", "E-B-1|E-I-2"] for text in evidence] + [[]]
    found = read_blocks(save_iam(data.draw, folder / "CEPE.txt", rows))
    assert [[sentence.text for sentence in block.sentences] for block in found] == blocks
    assert all(block.sentences[-1].is_evidence_for == {1, 2} for block in found)


NAMES = st.lists(
    LINES.map(lambda name: " ".join(name.split())).filter(lambda name: "|" not in name),
    min_size=2,
    max_size=4,
    unique_by=fold,
)


@given(data=st.data(), names=NAMES, description=ANY_TEXT)
def test_a_scheme(folder, data, names, description):
    assert list(read_scheme(save(data.draw, folder / "s.txt", "\n".join(names))).names) == names
    quoted = [json.dumps(text, ensure_ascii=False) for text in (description, *names)]
    toml = "".join(f"[[labels]]\nname = {name}\ndescription = {quoted[0]}\n" for name in quoted[1:])
    scheme = read_scheme(save(data.draw, folder / "s.toml", toml))
    assert [(label.name, label.description) for label in scheme.labels] == [(name, description) for name in names]
    assert read_scheme(save(data.draw, folder / "s.json", json.dumps(scheme_to_json(scheme), indent=1))) == scheme


def labels(types, sentence_count):
    index = st.integers(0, sentence_count - 1)
    quadruplet = st.builds(Quadruplet, index, index, STANCES, types)
    return st.lists(quadruplet, max_size=4, unique_by=lambda q: q[:2]).map(sorted).map(tuple)


@given(st.data(), st.sampled_from(["4_11", "007", "1e3"]), ANY_TEXT, st.lists(ANY_TEXT, min_size=1, max_size=4))
def test_a_split(folder, data, doc_id, topic, sentences):
    windows = [Window(doc_id, topic, tuple(sentences), data.draw(labels(TYPES, len(sentences))))]
    qam.write_split(folder / "dev.json", windows, force=True)
    resaved = save(data.draw, folder / "dev.json", (folder / "dev.json").read_text("utf-8"))
    assert qam.read_split(resaved) == windows


@given(data=st.data(), topic=ANY_TEXT, claim=ANY_TEXT, evidence=ANY_TEXT, stance=STANCES, kind=TYPES)
def test_an_extra_file(folder, data, topic, claim, evidence, stance, kind):
    rows = [
        {"topic": topic, "sentence": claim, "is_claim": True, "stance": stance},
        {"topic": topic, "claim": claim, "evidence": evidence, "stance": stance, "type": kind},
    ]
    path = save(data.draw, folder / "extra.jsonl", "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))
    found = read_fragments([path], default_scheme())
    assert found.sentences == [LoneSentence(topic, claim, True, stance)]
    assert found.pairs == [Pair(topic, claim, evidence, True, stance, kind)]


@given(data=st.data(), template=st.sampled_from(list(TEMPLATES)), names=NAMES)
def test_generated_text(data, template, names):
    quadruplets = data.draw(labels(st.sampled_from(names), 12))
    parsed = TEMPLATES[template].parse(TEMPLATES[template].render(quadruplets), 12, names)
    assert (tuple(sorted(parsed.quadruplets)), parsed.malformed) == (quadruplets, 0)


SENTENCES = st.tuples(
    st.sampled_from(["Cars", "The '90s", "Dr. Lee", "“Bans", "Smith et al. (2011)", "(Taxis"]),
    st.sampled_from(["cost 3.5 million", "are, e.g. in towns, free", "burn coal", "hurt the drivers' lobby"]),
    st.sampled_from([".", "?", "!", ".”", ".)", ".[12]", ".²", ".3,4"]),
).map(lambda parts: "{} {}{}".format(*parts))


@given(
    st.lists(SENTENCES, min_size=1, max_size=5),
    st.sampled_from(["", "    ", "> ", "- "]),
    st.sampled_from([" ", "  ", "\n"]),
)
def test_sentences(sentences, opening, between):
    assert [sentence.plain for sentence in split_sentences(opening + between.join(sentences))] == sentences
