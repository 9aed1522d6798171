"""Agreement from wherever the ratings are: a workspace, tables, or Label Studio exports."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from qam.annotation.campaign import MAIN, PILOT, open_campaign
from qam.annotation.status import campaign_ratings
from qam.annotation.studio.export_ratings import export_ratings
from qam.corpus.schemes import read_scheme
from qam.errors import QamError
from qam.files.text import PathLike
from qam.metrics.agreement import measure_agreement
from qam.metrics.rating_tables import read_rating_table
from qam.metrics.ratings import Rating, Ratings, collect
from qam.reports.agreement_page import write_agreement_page
from qam.schema import Scheme


def _file_ratings(path: Path) -> Iterator[Rating]:
    if path.is_dir():
        raise QamError(f"{path} is a folder. Give one workspace alone, or files only.")
    return export_ratings(path) if path.suffix.lower() in (".json", ".jsonl") else read_rating_table(path)


def _narrowed(ratings: Ratings, where: Path, scheme: Scheme | None, left_out: str | None) -> Ratings:
    rows = (
        Rating(item, name, label, f"{where}, item {item}", ratings.articles[item], ratings.texts[item])
        for item, given in ratings.items.items()
        for name, label in given.items()
        if name != left_out
    )
    kept = collect(rows, scheme)
    return replace(ratings, labels=kept.labels, items=kept.items)


def agreement(
    *sources: PathLike,
    adjudicator: str | None = None,
    scheme: PathLike | None = None,
    html: PathLike | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """What `qam iaa --json` prints, for one workspace or for files joined by item. `html` also writes the report.

    A workspace's pilot is measured apart, under the key `pilot`.
    """
    paths = [Path(source) for source in sources]
    if not paths:
        raise QamError("Name a workspace, or files of ratings.")
    if html is not None and Path(html).suffix.lower() not in (".html", ".htm"):
        raise QamError(f"{html} is not a name for a web page. End it in .html.")
    declared = read_scheme(scheme) if scheme else None
    rulings: dict[str, str | None] = {}
    pilot = None
    if len(paths) == 1 and paths[0].is_dir():
        with open_campaign(paths[0]) as campaign:
            ratings, pilot = campaign_ratings(campaign, MAIN), campaign_ratings(campaign, PILOT)
            rulings = {item: campaign.verdict(item)[1] for item in campaign.items}
            if declared or adjudicator:
                left_out = campaign.person(adjudicator) if adjudicator else None
                ratings, pilot = (
                    _narrowed(r, paths[0], declared or campaign.scheme, left_out) for r in (ratings, pilot)
                )
    else:
        ratings = collect((rating for path in paths for rating in _file_ratings(path)), declared, adjudicator)
    report = measure_agreement(ratings, seed)
    rounds = [("Main round" if pilot and pilot.items else "", report, ratings)]
    if pilot and pilot.items:
        report["pilot"] = measure_agreement(pilot, seed)
        rounds.append(("Pilot", report["pilot"], pilot))
    if html is not None:
        write_agreement_page(Path(html), rounds, rulings)
    return report
