"""An extractor on single sentences in Chinese, which nothing was trained or tuned on.

    python -m benchmarks.other_languages DATA [--model RUN]

DATA/chinese/stance.txt has a topic, a sentence, and Support, Against or Neutral on each line.
"""

from operator import attrgetter
from pathlib import Path
from statistics import mean

import click

import qam
from qam.files.text import read_text


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--model", default="multilingual")
def main(data: Path, model: str) -> None:
    rows = [line.split("\t") for line in read_text(data / "chinese" / "stance.txt").splitlines() if line]
    topics, texts, labels = zip(*rows, strict=True)
    found = list(zip(qam.Extractor.load(model).extract_many(texts, topic=topics), labels, strict=True))
    claims, neutral = ([its for its in found if (its[1] == "Neutral") == is_neutral] for is_neutral in (False, True))
    shares = {
        "Claims that are found": [bool(its.claims) for its, _ in claims],
        "of those, with the right stance": [
            max(its.claims, key=attrgetter("score")).stance == label for its, label in claims if its.claims
        ],
        "Neutral sentences that get a claim": [bool(its.claims) for its, _ in neutral],
        "In a study, claims that get the right side": [its.side == label for its, label in claims],
        "and neutral sentences that get Neither": [its.side == qam.Side.NEITHER for its, _ in neutral],
    }
    for name, hits in shares.items():
        click.echo(f"{name}: {mean(hits):.1%} of {len(hits)}")


if __name__ == "__main__":
    main()
