"""Reading brat's files. test_brat_export.py has the way out and back."""

import itertools

import pytest
from pybrat.parser import BratParser

import qam
from qam.corpus.schemes import default_scheme
from qam.exchange.brat.labels import BratLabels
from qam.exchange.brat.reading import read_brat, readable_standoffs

FOR, AGAINST = qam.Stance.SUPPORT, qam.Stance.AGAINST
USUAL = BratLabels.of(None, None)
TEXT = "Cars should go. Oslo got quiet, and the air is clean.\nShops would close. Nobody asked them.\n"


def span(name, label, *quotes, text=TEXT):
    offsets = ";".join(f"{text.index(quote)} {text.index(quote) + len(quote)}" for quote in quotes)
    return f"{name}\t{label} {offsets}\t{' '.join(quotes)}"


BASIC = [span("T1", "Claim", "Shops would close"), span("T2", "Premise", "Nobody asked"), "R1\tSupport Arg1:T2 Arg2:T1"]


@pytest.fixture
def read(tmp_path):
    def read(annotations, text=TEXT, labels=USUAL, encoding="utf-8", line_end="\n", **options):
        (tmp_path / "a.txt").write_bytes(text.encode(encoding))
        (tmp_path / "a.ann").write_bytes(line_end.join(annotations).encode(encoding))
        return read_brat(tmp_path / "a.txt", "a.txt", "Ban cars?", default_scheme(), labels, **options)

    return read


def test_spans_mark_the_sentences_that_they_overlap(read):
    document, left = read(
        [
            span("T1", "major-claim", "Cars should go. "),
            span("T2", "Premise", "quiet", "Nobody"),
            span("T3", "Claim", "clean.\nShops"),
            "R1\tsupports Arg1:T2 Arg2:T1\t",
            "R2\tSUPPORT Arg2:T1 Arg1:T3",
        ]
    )
    assert document.argument == qam.Argument(dict.fromkeys([0, 1, 2]), dict.fromkeys([(0, 1), (0, 2), (0, 3)]))
    assert left == {"boundaries between two spans in one sentence": 1}


def test_all_that_does_not_carry_over_is_counted(read):
    document, left = read(
        [
            *BASIC,
            span("T3", "Premise", "Oslo got quiet"),
            span("T4", "Place", "Oslo"),
            span("T5", "Claim", "\n"),
            "R2\tSupport Arg1:T3 Arg2:T2",
            "R3\tattacks Arg1:T3 Arg2:T1",
            "R4\tSupport Arg1:E1 Arg2:T1",
            "E1\tMove:T4 Where:T4",
            "*\tEquiv T2 T3",
            "N1\tReference T4 Wiki:1\tOslo",
            "#1\tAnnotatorNotes T1\tNot sure.\nReally not.",
            "M1\tNegated T1",
        ]
    )
    assert document.argument == qam.Argument({2: None}, {(2, 3): None})
    assert left == dict.fromkeys(
        [
            *(
                "attacks relations",
                "supports of a Premise, which is not a claim",
                "Premise spans that support no claim",
            ),
            *("spans with the label Place (see --claim-labels)", "spans of white space alone", "Negated attributes"),
            *("Support relations of something that is not a span of the text", "events", "equivalences"),
            *("normalizations", "notes"),
        ],
        1,
    )


def test_attributes_give_stances_and_types(read):
    more = [span("T3", "Claim", "Cars"), "A1\tStance T1 Against", "A2\tStance T3 For", "A3\tPREMISE_TYPE T2 expert"]
    document, left = read(BASIC + more)
    assert (document.argument, left) == (qam.Argument({0: FOR, 2: AGAINST}, {(2, 3): "Expert"}), {})
    document, left = read([*BASIC, "A1\tStance T1 Neutral", "A2\tType T2 fact", "A3\tSpeaker T2 Expert"])
    assert document.argument == qam.Argument({2: None}, {(2, 3): None})
    assert set(left) == {"Stance attributes", "Type attributes", "Speaker attributes"}


def test_two_stances_in_one_sentence_give_none(read):
    claims = [span("T1", "Claim", "quiet"), span("T2", "Claim", "clean"), "A1\tStance T1 For", "A2\tStance T2 Against"]
    document, left = read(claims)
    assert document.argument.claims == {1: None}
    assert left["stances of claims that share a sentence and disagree"] == 1


def test_own_labels_and_the_refusal_that_asks_for_them(read, tmp_path):
    own = [line.replace("Claim", "Thesis").replace("Support", "Case") for line in BASIC]
    labels = BratLabels.of(["thesis"], ["Case", "Expert"])
    assert read(own, labels=labels)[0].argument == qam.Argument({2: None}, {(2, 3): "Case"})
    with pytest.raises(qam.QamError, match=r"labels are Premise, Thesis\. .*--claim-labels"):
        USUAL.require_claims(readable_standoffs([tmp_path / "a.txt"]))
    (tmp_path / "b.ann").write_text(BASIC[0])
    USUAL.require_claims(readable_standoffs([tmp_path / "a.txt", tmp_path / "b.txt"]))


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n\r\n"), ("utf-8", "\r")])
def test_files_as_editors_save_them(read, encoding, line_end):
    assert read(BASIC, encoding=encoding, line_end=line_end) == read(BASIC)
    assert read([line.replace("\t", "    ") for line in reversed(BASIC)]) == read(BASIC)
    document, left = read([], encoding=encoding)
    assert document.argument is None
    assert list(left) == ["empty .ann files: not annotated (see --empty-is-annotated)"]


@pytest.mark.parametrize(
    ("saved", "counted", "encoding", "mark"),
    list(itertools.product(["\n", "\r\n"], ["\n", "\r\n"], ["utf-32-le", "utf-16-le", "utf-8"], ["", "\ufeff"])),
)
def test_offsets_however_they_were_counted(read, saved, counted, encoding, mark):
    lines = ["Café 🚗🚗🚗.", *["No."] * 5, "Go.", "Yes.", "No."]
    before = mark + counted.join([*lines[:6], ""])
    start = len(before.encode(encoding)) // len("a".encode(encoding))
    document, _ = read([f"T1\tClaim {start} {start + 3}\tGo."], mark + saved.join(lines))
    assert [document.sentences[claim].text for claim in document.argument.claims] == ["Go."]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T3\tClaim 0 4\tRome", "line 4: the span quotes 'Rome', but at its offsets the text has 'Cars'"),
        ("T3\tClaim 0 4\tould", "line 4: the span quotes 'ould'"),
        ("T3\tClaim 900 904", "line 4: the span"),
        ("T1\tClaim 0 4\tCars", "line 4: line 1 has the id T1"),
        ("R2\tSupport Arg1:T2", "line 4: .* not in brat's format"),
        ("T3\tClaim zero 4\tCars", "line 4: .* not in brat's format"),
    ],
)
def test_a_broken_line_is_named(read, line, message):
    with pytest.raises(qam.QamError, match=message):
        read([*BASIC, line])


def test_spans_of_an_edited_text_are_found_by_their_words_with_a_warning(read, caplog):
    document, _ = read([*BASIC, "T3\tClaim 0 4\tCafé"], f"A title\nCafe\u0301\n{TEXT}")
    assert document.argument == qam.Argument({1: None, 4: None}, {(4, 5): None})
    assert "a.ann: the offsets of 3 span(s), the first in line 1, do not match" in caplog.text


def test_no_text_is_markup_and_no_span_falls_between_sentences(read):
    text = "```\n# *Cars* should go.\n```\n👍 👍\nThe end."
    annotations = [span("T1", "Claim", "Cars", text=text), span("T2", "Premise", "👍 👍", text=text), BASIC[2]]
    document, _ = read(annotations, text)
    ((claim, evidence),) = document.argument.links
    assert (document.sentences[claim].plain, document.sentences[evidence].plain) == ("# *Cars* should go.", "👍 👍")


def test_a_line_can_be_a_sentence(read):
    document, _ = read(BASIC, lines=True)
    assert [sentence.text for sentence in document.sentences] == TEXT.splitlines()
    assert document.argument.links == {(1, 1): None}


@pytest.mark.parametrize(("name", "attacks", "supports_of_premises"), [("abstrct", 86, 10), ("echr", 46, 34)])
def test_real_annotations_are_read_as_pybrat_reads_them(data, name, attacks, supports_of_premises):
    left_out = []
    for folder in (path for path in (data / name).iterdir() if path.is_dir()):
        for example in BratParser(error="ignore").parse(folder):
            document, left = read_brat(folder / f"{example.id}.txt", "a", "A topic", default_scheme(), USUAL)
            left_out += left.elements()

            def marked(entity, sentences=document.sentences):
                characters = {at for part in entity.spans for at in range(part.start, part.end)}
                return [n for n, s in enumerate(sentences) if not characters.isdisjoint(range(s.start, s.end))]

            claims = [entity for entity in example.entities if "claim" in entity.type.lower()]
            supports = [r for r in example.relations if r.type == "Support" and r.arg2 in claims]
            assert set(document.argument.claims) == {n for claim in claims for n in marked(claim)}
            links = {link for r in supports for link in itertools.product(marked(r.arg2), marked(r.arg1))}
            assert set(document.argument.links) == links
    assert sum("Attack" in what for what in left_out) == attacks
    assert sum(what.startswith("supports of") for what in left_out) == supports_of_premises


LAYERS = [span("T1", "Span", "Shops would close"), span("T2", "Span", "Nobody asked")]


@pytest.mark.parametrize(
    ("lines", "is_link"),
    [
        (["R1\tRelation Dependent:T1 Governor:T2"], True),
        (["R1\tRelation Governor:T2 Dependent:T1", "A3\tlabel R1 supports"], True),
        (["R1\tArgumentation Governor:T2 Dependent:T1", "A3\tkind R1 Support"], True),
        (["R1\tRelation Governor:T2 Dependent:T1", "A3\tlabel R1 Attack"], False),
        (["R1\tRelation Governor:T2 Dependent:T1", "A3\tkind R1 Restates"], False),
        (["R1\tSupport Arg1:T2 Arg2:T1", "A3\tPolarity R1 negative"], False),
        (["R1\tSupport Arg1:T2 Arg2:T1", "A3\tNegated R1"], False),
    ],
)
def test_a_label_may_be_an_attribute_of_a_layer(read, lines, is_link):
    for labels in (USUAL, BratLabels.of(["Span", "Claim"], None)):
        document, left = read([*LAYERS, "A1\trole T1 claim", "A2\tlabel T2 Premise", *lines], labels=labels)
        assert document.argument == qam.Argument({2: None}, {(2, 3): None} if is_link else {})
        assert bool(left) != is_link


@pytest.mark.parametrize("attribute", ["label", "role"])
def test_the_advice_lists_a_layers_labels_and_not_its_name(read, tmp_path, attribute):
    lines = [
        *LAYERS,
        f"A1\t{attribute} T1 Thesis",
        f"A2\t{attribute} T2 Reason",
        "R1\tRelation Governor:T2 Dependent:T1",
    ]
    assert read(lines, labels=BratLabels.of(["Thesis"], None))[0].argument == qam.Argument({2: None}, {(2, 3): None})
    with pytest.raises(qam.QamError, match=r"labels are Reason, Thesis\."):
        USUAL.require_claims(readable_standoffs([tmp_path / "a.txt"]))


def test_a_stance_towards_the_major_claim_is_none_on_the_topic(read):
    text = f"{TEXT}Ban cars."
    essay = [*BASIC, span("T3", "MajorClaim", "Cars should go"), "A1\tStance T1 Against"]
    document, left = read(essay)
    assert document.argument.claims == {0: None, 2: None}
    assert left == {"stances towards a major claim, and not the topic (see --stances-on-topic)": 1}
    for document, _ in (
        read(essay, labels=BratLabels.of(None, None, stances_on_topic=True)),
        read([*essay, "A2\tStance T3 For"]),
        read([*essay, span("T4", "MajorClaim", "Ban cars", text=text)], text),
    ):
        assert document.argument.claims[2] == AGAINST
