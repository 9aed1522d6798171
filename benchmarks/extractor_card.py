"""The figures of the extractor's model card that its record lacks.

    python -m benchmarks.extractor_card DATA [--model RUN]

It scores on QAM test, so run it on a finished design only. Whole articles need IAM's claims/test.txt.
"""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import click
import torch

from benchmarks.whole_articles import whole_articles
from qam.corpus.overlap import text_key
from qam.corpus.splits import Split, WindowSplit, load_split
from qam.metrics.scoring.scores import score
from qam.models.base.loading import load_predictor, open_run
from qam.models.base.trained import TrainedPredictor
from qam.models.extract import Extractor
from qam.models.sentence.batches import Outputs, Reader, Texts
from qam.models.training.gold import Gold
from qam.reports.base.wording import f1_with_interval
from qam.schema import Document, Window

_Pair = tuple[str, str, str]


def remember_readings() -> None:
    """The variants below share most of their sentences."""
    read = Reader.read
    known: dict[Texts, Outputs] = {}

    def read_once(model: Reader, texts: Sequence[Texts], dtype: torch.dtype, title: str = "Reading") -> Outputs:
        new = [pair for pair in texts if pair not in known]
        fresh = read(model, new, dtype, title)
        if not texts:
            return fresh
        for n, pair in enumerate(new):
            known[pair] = Outputs({name: values[n] for name, values in fresh.logits.items()}, fresh.vectors[n])
        rows = [known[pair] for pair in texts]
        logits = {name: torch.stack([row.logits[name] for row in rows]) for name in fresh.logits}
        return Outputs(logits, torch.stack([row.vectors for row in rows]))

    Reader.read = read_once  # type: ignore[assignment]


def _pairs(windows: Sequence[Window]) -> set[_Pair]:
    return {
        (w.doc_id, text_key(w.sentences[q.claim]), text_key(w.sentences[q.evidence])) for w in windows for q in w.labels
    }


def _pair_scores(found: set[_Pair], gold: set[_Pair]) -> str:
    right = len(found & gold)
    return f"P {right / len(found):.1%}, R {right / len(gold):.1%}, F1 {2 * right / (len(found) + len(gold)):.2%}"


def _as_raw_text(passage: Document) -> str:
    """Paragraphs of up to five sentences, wrapped at 72 columns. A sentence without a full stop ends its paragraph."""
    paragraphs: list[list[str]] = [[]]
    for sentence in passage.plain:
        paragraphs[-1].append(sentence)
        if len(paragraphs[-1]) == 5 or not sentence.rstrip("\"\u201d\u2019')").endswith((".", "?", "!")):
            paragraphs.append([])
    return "\n\n".join(textwrap.fill(" ".join(paragraph), 72) for paragraph in paragraphs)


def _recut(passages: Sequence[Document], shift: int) -> list[Window]:
    """Windows of 31 sentences, 15 apart, without regard to the claims. Each has an id of its own, so none is joined."""
    return [
        Window(f"{passage.id} {number} {start}", passage.topic, passage.plain[max(0, start) : start + 31])
        for number, passage in enumerate(passages)
        for start in range(-shift, max(1, len(passage.sentences) - 16), 15)
    ]


def _show_calibration(title: str, documents: Sequence[Document], predictor: TrainedPredictor) -> None:
    candidates = zip(documents, predictor.arguments(documents), strict=True)
    judged = [(found.link_scores[q[:2]], q in text.labels) for text, found in candidates for q in found.quadruplets]
    for low, high in pairwise((0.05, 0.1, 0.2, 0.3, 1)):
        if band := [entry for entry in judged if low <= entry[0] < high]:
            mean, right = (sum(column) / len(band) for column in zip(*band, strict=True))
            click.echo(f"Scores in {title}, {low} to {high}: {len(band)}, mean {mean:.3f}, right {right:.3f}")


def report(data: Path, model: Path | None) -> None:
    split, predictor = load_split(data / "qam" / "test.json"), load_predictor(open_run(model))
    test, passages, gold = split.entries, split.passages, _pairs(split.entries)

    def predicted(windows: Sequence[Window]) -> Sequence[Window]:
        return predictor.predict(WindowSplit(windows)).entries

    def show(title: str, found: Sequence[Window], wanted: Sequence[Window] = test, *units: str) -> None:
        scores = score(WindowSplit(wanted), WindowSplit(found))
        figures = (
            f"by {unit} {f1_with_interval(scores[unit]['quadruplet'])}" for unit in units or ("window", "article")
        )
        click.echo(f"{title}: {'; '.join(figures)}")

    usual = predicted(test)
    show("As published", usual)
    bare = [
        replace(w, sentences=tuple(s.replace(" [ref]", "").replace("[ref]", "") for s in w.sentences)) for w in test
    ]
    show("Without [ref]", predicted(bare))
    alone = [replace(window, doc_id=str(number)) for number, window in enumerate(test)]
    show("Each window alone", predicted(alone))
    for shift in (0, 5, 10):
        recut = [replace(w, doc_id=w.doc_id.split()[0]) for w in predicted(_recut(passages, shift))]
        found, wanted = ([replace(w, labels=()) for w in windows] for windows in (test, recut))
        show(f"Recut, shifted by {shift}", [*found, *recut], [*test, *wanted], "article")

    for title, windows in (("True", test), ("Predicted", usual)):
        types = Counter({(w.doc_id, w.sentences[q.evidence]): q.type for w in windows for q in w.labels}.values())
        click.echo(f"{title} types: " + ", ".join(f"{name} {n / types.total():.1%}" for name, n in types.most_common()))
    _show_calibration("passages", passages, predictor)
    for threshold in (0.05, predictor.threshold, 0.2, 0.3):
        kept = score(split, predictor.predict(split, threshold))["window"]["quadruplet"]
        click.echo(f"Threshold {threshold}: P {kept['precision']:.1%}, R {kept['recall']:.1%}")

    click.echo(f"Pairs by article, from given sentences: {_pair_scores(_pairs(usual), gold)}")
    extractions = Extractor.load(model).extract_many(map(_as_raw_text, passages), topic=[p.topic for p in passages])
    from_text = {
        (passage.id, text_key(found.sentences[q.claim].text), text_key(found.sentences[q.evidence].text))
        for passage, found in zip(passages, extractions, strict=True)
        for q in found.quadruplets
    }
    click.echo(f"Pairs by article, from raw text: {_pair_scores(from_text, gold)}")

    if (data / "iam" / "claims" / "test.txt").exists():
        whole = Gold(Split(list(whole_articles(data, "test"))))
        views = whole.score(predictor)["document"]
        for view in ("claim", "claim_evidence", "quadruplet"):
            shares = f"P {views[view]['precision']:.1%}, R {views[view]['recall']:.1%}"
            click.echo(f"{len(whole)} whole articles, {view}: {shares}, F1 {f1_with_interval(views[view])}")
        _show_calibration("whole articles", whole.texts, predictor)


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--model", type=Path)
def main(data: Path, model: Path | None) -> None:
    remember_readings()
    report(data, model)


if __name__ == "__main__":
    main()
