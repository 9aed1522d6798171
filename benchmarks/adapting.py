"""How well the shipped extractor adapts to medical abstracts, by how many it is given."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import click

import qam
from qam.corpus.splits import load_split
from qam.metrics.scoring.scores import score
from qam.models.base.loading import open_run
from qam.models.base.reading import Parts
from qam.models.extractor.adapting import Model, Read, adapted
from qam.models.extractor.features import read_passages
from qam.models.extractor.fitting import load_linker
from qam.models.extractor.system import load_reader
from qam.models.training.gold import Gold
from qam.reports.base.wording import f1_with_interval

_TOPIC = "Does the treatment work?"


def _imported(brat: Path) -> Gold:
    with tempfile.TemporaryDirectory() as corpus:
        qam.import_documents(brat, corpus, topic=_TOPIC)
        return Gold(load_split(corpus))


@click.command(help=f"{__doc__} ABSTRACTS holds AbstRCT's brat files, in the folders train and dev.")
@click.argument("abstracts", type=click.Path(exists=True, path_type=Path))
@click.option("--draws", type=click.IntRange(1), default=3, show_default=True, help="Random samples of each size.")
@click.option("--model", type=Path, help="The extractor to start from.")
def main(abstracts: Path, draws: int, model: Path | None) -> None:
    """The steps of `qam train --from shipped`, except that each abstract is read only once."""
    shipped = open_run(model)
    reader, source = load_reader(shipped), Model(shipped, {}, *load_linker(shipped.folder))
    train, dev = (
        Read(gold, read_passages(reader, gold.read.passages, shipped.dtype))
        for gold in (_imported(abstracts / "train"), _imported(abstracts / "dev"))
    )

    def show(name: str, model: Model) -> None:
        views = score(dev.gold.read, model.predict(dev))["document"]
        claims, links = (f1_with_interval(views[view]) for view in ("claim", "claim_evidence"))
        click.echo(f"{name}: claim F1 {claims}, link F1 {links}")

    show("As shipped", source)
    pool, run = sorted(train.gold.articles), replace(shipped, parts=Parts(stance=False, type=False))
    for size in (10, 30, len(pool)):
        for draw in range(draws if size < len(pool) else 1):
            chosen = set(random.Random(draw).sample(pool, size))
            show(f"{size} abstracts, draw {draw}", adapted(source, train.only(chosen), run, seed=0))


if __name__ == "__main__":
    main()
