from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest

import qam
from qam.reports.terminal.tables import extraction_text
from qam.text.splitting import split_document
from tests.helpers import extraction_of

FOR, AGAINST = qam.Stance.SUPPORT, qam.Stance.AGAINST
TEXT = "Bans work. Oslo shows it.\n\nShops would close. It rained."


def document(text=TEXT, name="a.txt", topic="Ban cars?", **changes):
    return replace(split_document(name, topic, text, markup=False), **changes)


def extraction(*found):
    return extraction_of(document(), [qam.ScoredQuadruplet(*q) for q in found])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


def test_a_document_shows_its_text_with_claims_and_evidence():
    shown = document(argument=qam.Argument({0: FOR, 2: None}, {(0, 1): "Case", (0, 0): None}))
    expected = "Bans work.claim 1 forevidence → 1 Oslo shows it.Case → 1\n\nShops would close.claim 2 It rained."
    assert Page(shown._repr_html_()).text.endswith(expected)
    assert "not annotated" in document()._repr_html_()
    assert "no claims" in extraction()._repr_html_()
    assert "Case → 1 (0.75)" in extraction((2, 1, AGAINST, "Case", 0.75))._repr_html_()


def test_what_users_wrote_stays_text_in_a_notebook():
    markup = '<img src=x onerror="alert(1)"><style>*{}</style> costs $5 or $6 &amp; more'
    page = Page(document(markup, markup, markup, argument=qam.Argument({0: FOR}, {(0, 0): markup}))._repr_html_())
    assert page.tags == {"div", "span"}
    assert page.attributes == {"class", "style", "dir"}
    assert page.text.count(markup) == 4


def test_a_long_document_is_cut_and_still_shows_its_last_claim():
    text = "\n".join([*(f"This is sentence number {n}." for n in range(5000)), "word " * 100_000, "Bans work."])
    html = document(text, argument=qam.Argument({5000: None, 5001: FOR}))._repr_html_()
    assert len(html) < 20_000
    assert "Bans work." in html
    assert "[4,802 sentences not shown]" in html


def test_a_frame_has_claims_without_evidence_and_the_metadata():
    argument = qam.Argument({2: None, 0: FOR}, {(0, 1): "Case"}, {0: 0.5}, {(0, 1): 0.25})
    frame = document(argument=argument, metadata={"year": 2020, "type": "essay"}).to_pandas()
    linked, alone = frame.to_dict("records")
    assert linked == {
        "doc_id": "a.txt",
        "topic": "Ban cars?",
        "claim": 0,
        "evidence": 1,
        "stance": "Support",
        "type": "Case",
        "claim_text": "Bans work.",
        "evidence_text": "Oslo shows it.",
        "claim_score": 0.5,
        "score": 0.25,
        "year": 2020,
        "metadata_type": "essay",
    }
    assert alone["claim_text"] == "Shops would close."
    assert all(pd.isna(alone[column]) for column in ("evidence", "stance", "type", "evidence_text", "score"))


@pytest.mark.parametrize("sentences", [False, True])
def test_an_empty_frame_has_the_same_columns(sentences):
    full = qam.to_pandas([document(argument=qam.Argument({0: FOR}, {(0, 1): "Case"}))], sentences=sentences)
    for other in (qam.to_pandas([], sentences=sentences), document().to_pandas(sentences=sentences)):
        assert other.dtypes.equals(full.dtypes)
    assert extraction().to_pandas(sentences=sentences).dtypes.equals(full.dtypes.drop("doc_id"))


def test_a_frame_of_sentences_tells_no_claim_from_not_annotated():
    frame = document(argument=qam.Argument({0: FOR}, {(0, 1): None})).to_pandas(sentences=True)
    assert list(frame["is_claim"]) == [True, False, False, False]
    assert list(frame["is_evidence"]) == [False, True, False, False]
    assert document().to_pandas(sentences=True)["is_claim"].isna().all()


def test_extractions_in_one_frame_go_by_position_or_key():
    found = extraction((0, 1, FOR, "Case", 0.75))
    assert list(qam.to_pandas(iter([found, extraction(), found]))["doc_id"]) == [0, 2]
    assert list(qam.to_pandas({"x": found})["doc_id"]) == ["x"]
    with pytest.raises(qam.QamError, match="not str"):
        qam.to_pandas(["corpus"])


@pytest.mark.parametrize("others", [[], [(2, 3, FOR, "Case", 0.5)]])
def test_a_claim_without_stance_or_type_is_shown_as_neither(tmp_path, others):
    found = extraction((0, 1, None, None, 0.75), *others)
    assert "Claim: Bans work.\n  - Evidence (0.75): Oslo shows it." in extraction_text(found)
    qam.write_extraction_page(tmp_path / "page.html", {"a": found})
    html = (tmp_path / "page.html").read_text()
    assert html.count("Bans work.") == 2
    assert "None" not in html.replace("None found", "")
    assert "1 against" not in html
