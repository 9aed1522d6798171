from dataclasses import replace

from hypothesis import given, strategies as st

from qam import Argument, Quadruplet, Stance, Window
from qam.corpus.windows import STRIDE, WINDOW_SIZE, as_document, cut, join
from qam.text.splitting import split_document


def excerpt(*window):
    return as_document(Window(*window))


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 12)), min_size=1, max_size=8), st.booleans())
def test_every_window_and_label_is_found_in_its_document(spans, apart):
    label = Quadruplet(0, 0, Stance.SUPPORT, "Case")
    windows = [excerpt("1", "T", tuple(map(str, range(at, at + size))), (label,)) for at, size in spans]
    documents, places = join(windows, apart=apart)
    for window, (number, start) in zip(windows, places, strict=True):
        assert documents[number].plain[start : start + len(window.sentences)] == window.plain
        assert label._replace(claim=start, evidence=start) in documents[number].argument.quadruplets
    assert all(d.text[s.start : s.end] == s.text for d in documents for s in d.sentences)


def test_windows_join_only_within_an_article_and_where_they_agree():
    cuts = [("1", "abcd"), ("1", "fghi"), ("1", "cdefg"), ("2", "hijk"), ("1", "ixy"), ("1", "bcz")]
    windows = [excerpt(doc_id, "T", tuple(text)) for doc_id, text in cuts]
    assert ["".join(passage.plain) for passage in join(windows, apart=True)[0]] == ["abcdefghi", "ixy", "bcz", "hijk"]
    first, _ = join(windows)[0]
    assert first.text == "a b c d e f g h i\n\ni x y\n\nb c z"
    assert first.paragraphs == (0,) * 9 + (1,) * 3 + (2,) * 3


def test_one_article_under_two_topics_is_two_documents():
    documents, _ = join([excerpt("1", topic, ("a", "b")) for topic in ("Cars", "Tax")])
    assert [document.key for document in documents] == [("1", "Cars"), ("1", "Tax")]


@given(st.integers(1, 120), st.lists(st.tuples(st.integers(0, 119), st.integers(-STRIDE, STRIDE)), max_size=12))
def test_a_document_comes_back_from_its_windows(size, links):
    labels = [Quadruplet(c, c + step, Stance.AGAINST, None) for c, step in links if c < size and 0 <= c + step < size]
    text = "\n".join(f"Line {number}" for number in range(size))
    document = replace(split_document("1", "T", text, markup=False), argument=Argument.of(labels))
    windows, _ = cut([document])
    assert max(len(window.sentences) for window in windows) <= WINDOW_SIZE
    (joined,), _ = join(windows)
    assert (joined.plain, joined.argument) == (document.plain, document.argument)
