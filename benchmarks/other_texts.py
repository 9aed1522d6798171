"""The extractor on texts that are not QAM's: single claims, short arguments, and several writers in one text.

    python -m benchmarks.other_texts DATA [--model RUN]

DATA holds other-topics/ and microtexts/texts.jsonl, which the model card describes.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path

import click

import qam
from benchmarks.other_topics import HELD_OUT_ACTIONS, Row, bare_claims, held_out_action, read_rows
from qam.corpus.entries import parse_stance
from qam.files.text import read_json
from qam.schema import Extraction, Sentence, Stance

_CLAIMS_PER_TOPIC = 20
_WORDINGS = ("Should we {}?", "We should {}", "This house would {}", "Is it a good idea to {}?", "Shouldn't we {}?")
_WRITERS = 3
# Whoever supports one of these actions is for the thing that follows its verb, or against it.
_IS_FOR = dict.fromkeys(("adopt", "build", "introduce", "legalize", "subsidize"), True)
_IS_FOR |= dict.fromkeys(("abolish", "ban", "stop"), False)


def _share(hits: Sequence[bool]) -> str:
    return f"{sum(hits) / max(1, len(hits)):.1%} of {len(hits)}"


def held_out_claims(data: Path) -> Iterator[tuple[str, Row]]:
    rows = read_rows(data, "arguments") + [row for text in read_rows(data, "articles") for row in bare_claims(text)]
    for action in HELD_OUT_ACTIONS:
        its_own = [row for row in rows if held_out_action(row["topic"]) == action]
        for row in random.Random(action).sample(its_own, min(len(its_own), _CLAIMS_PER_TOPIC)):
            yield action, row


def single_claims(extractor: qam.Extractor, data: Path) -> Iterator[str]:
    claims = list(held_out_claims(data))
    # Each case is a topic, a row, and whether the row's stance holds under that topic.
    cases = {form.format("…"): [(form.format(action), row, True) for action, row in claims] for form in _WORDINGS}
    cases["We should not …"] = [(f"We should not {action}", row, False) for action, row in claims]
    parted = [(action.partition(" "), row) for action, row in claims]
    cases["A bare noun"] = [(thing, row, _IS_FOR[verb]) for (verb, _, thing), row in parted if verb in _IS_FOR]
    for name, its_cases in cases.items():
        topics, rows, _ = zip(*its_cases, strict=True)
        extractions = list(extractor.extract_many([row["sentence"] for row in rows], topic=topics))
        right = [
            (max(found.claims, key=attrgetter("score")).stance == parse_stance(row["stance"])) == holds
            for found, (_, row, holds) in zip(extractions, its_cases, strict=True)
            if found.claims
        ]
        yield f"{name}: found {_share([bool(found.claims) for found in extractions])}, stance {_share(right)}"


def _stance_of(sentence: Sentence, text: Row) -> Stance | None:
    """That of the unit that covers most of it."""
    unit = max(text["units"], key=lambda unit: min(unit["end"], sentence.end) - max(unit["start"], sentence.start))
    return parse_stance(unit["stance"])


def short_arguments(extractor: qam.Extractor, texts: Sequence[Row]) -> Iterator[str]:
    def extracted(topics: Sequence[str]) -> list[Extraction]:
        return list(extractor.extract_many([text["text"] for text in texts], topic=topics))

    own = extracted([text["topic"] for text in texts])
    right = [
        claim.stance == _stance_of(found.sentences[claim.sentence], text)
        for found, text in zip(own, texts, strict=True)
        for claim in found.claims
    ]
    yield f"Short arguments: with a claim {_share([bool(found.claims) for found in own])}, stance {_share(right)}"
    topics = sorted({text["topic"] for text in texts})
    strays = extracted([topics[topics.index(text["topic"]) - len(topics) // 2] for text in texts])
    yield f"Under another of their topics: with a claim {_share([bool(found.claims) for found in strays])}"


def several_writers(extractor: qam.Extractor, texts: Sequence[Row]) -> Iterator[str]:
    crosses = []
    for topic, rows in groupby(sorted(texts, key=itemgetter("topic")), itemgetter("topic")):
        paragraphs = [row["text"] for row in rows]
        for start in range(0, len(paragraphs) - _WRITERS + 1, _WRITERS):
            joined = "\n\n".join(paragraphs[start : start + _WRITERS])
            found = extractor.extract(joined, topic=topic)
            writers = [joined.count("\n\n", 0, sentence.start) for sentence in found.sentences]
            crosses += [writers[q.claim] != writers[q.evidence] for q in found.quadruplets if q.claim != q.evidence]
    yield f"{_WRITERS} writers as paragraphs: {_share(crosses)} links between two sentences cross"


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--model", type=Path)
def main(data: Path, model: Path | None) -> None:
    extractor, texts = qam.Extractor.load(model), read_json(data / "microtexts" / "texts.jsonl")
    for lines in (single_claims(extractor, data), short_arguments(extractor, texts), several_writers(extractor, texts)):
        for line in lines:
            click.echo(line)


if __name__ == "__main__":
    main()
