"""Put a QAM split back into the whole articles that its windows were cut from.

    python -m benchmarks.whole_articles DATA SPLIT -o FILE

Every window holds a label, but most of an article is not argument. The text and the claims are those of IAM's
claims/SPLIT.txt, and the links are QAM's.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

import qam
from qam.corpus.iam.files import read_claim_rows
from qam.corpus.overlap import text_key
from qam.corpus.windows import as_document
from qam.schema import Argument, Document, Stance, Window


def whole_articles(data: Path, split: str) -> Iterator[Document]:
    windows: dict[str, list[Window]] = defaultdict(list)
    for window in qam.read_split(data / "qam" / f"{split}.json"):
        windows[window.doc_id].append(window)
    stances: dict[str, dict[str, Stance | None]] = defaultdict(dict)
    for _, sentence, _, stance, article in read_claim_rows(data / "iam" / "claims" / f"{split}.txt"):
        if article in windows and sentence.strip():
            stances[article].setdefault(sentence.strip(), stance)
    for article, sentences in stances.items():
        document = as_document(Window(article, windows[article][0].topic, tuple(sentences)))
        yield replace(document, argument=_argument(sentences, windows[article]))


def _argument(stances: dict[str, Stance | None], windows: list[Window]) -> Argument:
    numbers = {text_key(sentence): number for number, sentence in enumerate(stances)}
    linked = Argument.of(
        q._replace(claim=numbers[claim], evidence=numbers[evidence])
        for window in windows
        for q in window.labels
        for claim, evidence in [(text_key(window.sentences[q.claim]), text_key(window.sentences[q.evidence]))]
        if claim in numbers and evidence in numbers
    )
    claims = {number: stance for number, stance in enumerate(stances.values()) if stance}
    return replace(linked, claims=dict(sorted({**claims, **linked.claims}.items())))


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("split")
@click.option("-o", "--output", type=Path, required=True)
def main(data: Path, split: str, output: Path) -> None:
    qam.write_documents(output, whole_articles(data, split))


if __name__ == "__main__":
    main()
