"""Write the extra file with which the shipped extractor learns topics that are not QAM's.

    python -m benchmarks.other_topics DATA -o FILE

DATA/other-topics holds arguments.jsonl and articles.jsonl, which the model card describes. Some of their topics are
held out, to measure on.
"""

import json
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from qam.corpus.entries import parse_stance
from qam.files.text import read_json
from qam.schema import Argument, Document, Stance
from qam.text.splitting import split_document

# No training file has these in any wording. Each is what follows "We should" or "This house would".
HELD_OUT_ACTIONS = (
    "abolish the three-strikes laws",
    "adopt a zero-tolerance policy in schools",
    "adopt gender-neutral language",
    "ban algorithmic trading",
    "ban naturopathy",
    "ban private military companies",
    "ban telemarketing",
    "ban the use of child actors",
    "introduce compulsory voting",
    "legalize polygamy",
    "stop the development of autonomous cars",
    "subsidize space exploration",
    "abolish congressional earmarks",
    "build high rises for housing",
    "build hydroelectric dams",
    "criminalize blasphemy",
    "enforce term limits on the legislative branch of government",
    "fund education using a voucher scheme",
)
# More would outweigh the sentences of articles.
_ARGUMENTS_PER_TOPIC = 60
_OTHER_SENTENCES_PER_CLAIM = 2

Row = dict[str, Any]


def held_out_action(topic: str) -> str | None:
    return next((action for action in HELD_OUT_ACTIONS if topic.endswith(action)), None)


def read_rows(data: Path, name: str) -> list[Row]:
    rows: list[Row] = read_json(data / "other-topics" / f"{name}.jsonl")
    return rows


def with_claims(article: Row) -> Document:
    """A sentence that overlaps a claim's span is that claim."""
    document = split_document(article["id"], article["topic"], article["text"])
    claims = {
        number: parse_stance(span["stance"])
        for span in article["claim_spans"]
        for number, sentence in enumerate(document.sentences)
        if sentence.start < span["end"] and span["start"] < sentence.end
    }
    return replace(document, argument=Argument(claims))


def bare_claims(article: Row) -> Iterator[Row]:
    """Each claim without the rest of its sentence, as someone would write it down."""
    for span in article["claim_spans"]:
        words = article["text"][span["start"] : span["end"]]
        yield _row(article["topic"], f"{words[0].upper()}{words[1:]}.", parse_stance(span["stance"]))


def _row(topic: str, sentence: str, stance: Stance | None) -> Row:
    return {"topic": topic, "sentence": sentence, "is_claim": stance is not None, "stance": stance}


def _sentences(article: Row, generator: random.Random) -> Iterator[Row]:
    document = with_claims(article)
    claims = (document.argument or Argument()).claims
    others = [number for number in range(len(document.sentences)) if number not in claims]
    for number in [*claims, *generator.sample(others, min(len(others), _OTHER_SENTENCES_PER_CLAIM * len(claims)))]:
        yield _row(document.topic, document.sentences[number].plain, claims.get(number))


def training_rows(data: Path) -> Iterator[Row]:
    generator, arguments = random.Random(0), read_rows(data, "arguments")
    for topic in sorted({row["topic"] for row in arguments if not held_out_action(row["topic"])}):
        its_own = [row for row in arguments if row["topic"] == topic]
        yield from generator.sample(its_own, min(len(its_own), _ARGUMENTS_PER_TOPIC))
    for article in read_rows(data, "articles"):
        if not held_out_action(article["topic"]):
            yield from _sentences(article, generator)
            yield from bare_claims(article)


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("-o", "--output", type=Path, required=True)
def main(data: Path, output: Path) -> None:
    output.write_text("".join(f"{json.dumps(row)}\n" for row in training_rows(data)))


if __name__ == "__main__":
    main()
