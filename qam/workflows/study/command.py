"""How many are for and against, how groups differ, what they argue, and how far those figures can be trusted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.errors import QamError
from qam.files.atomic import exclusive
from qam.files.text import PathLike
from qam.reports.base.pages import check_page_name
from qam.reports.base.provenance import heard_warnings
from qam.reports.base.wording import count
from qam.reports.study.methods import methods_paragraph
from qam.schema import Argument
from qam.workflows.study.check import read_check, write_sample
from qam.workflows.study.documents import Entry, Studied, read_studied
from qam.workflows.study.figures import topic_figures
from qam.workflows.study.point_files import check_unedited, number, read_points, write_points
from qam.workflows.study.points import Match, Point, PointFinder, counted, takes_a_side


def _read(folder: Path, by: str | None = None) -> Studied:
    studied = read_studied(folder, by)
    if not any(topic.entries for topic in studied.topics):
        why = next((why for topic in studied.topics for why in topic.unread if why), "Its table of documents says why.")
        raise QamError(f"None of the documents in {folder} could be read. {why}")
    return studied


def _busy(folder: Path) -> str:
    return f"Another process is writing to {folder}. Wait for it."


def draw_sample(
    folder: PathLike, size: int, *, seed: int = 0, format: str = "xlsx", force: bool = False
) -> Mapping[str, object]:
    """Write `size` random documents of each topic as a sheet, without the model's answers, for a person to give sides.

    Once it is filled in, `study` corrects its shares by it. A larger sample with the same seed keeps every answer. Only
    `force` draws one that leaves some out. Returns the `sheet`, its `documents`, and how many of them are `checked`.

    >>> _ = qam.extract_documents("essays", "found", topic="Should we ban cars in city centres?", model="fast")
    >>> qam.draw_sample("found", 2, format="csv")["documents"]
    2
    """
    studied = _read(path := Path(folder))
    if not studied.has_sides:
        raise QamError(f"The model behind {folder} knows no stances, so there are no sides to check.")
    with exclusive(path, _busy(path)):
        return write_sample(path, studied, size, seed, format.lower(), force)


def _quoted(entry: Entry, found: Match | None) -> list[str]:
    """For the page: the document's id, the passage that was matched, and the evidence if that is a claim."""
    document, passage = entry.document, found.passage if found else " ".join(entry.document.plain)
    links = (document.argument or Argument()).links
    evidence = (document.plain[its] for claim, its in links if its != claim and document.plain[claim] == passage)
    return [document.id, passage, " ".join(evidence)]


def _quotations(
    entries: Sequence[Entry], makers: Mapping[Point, Sequence[Entry]], matches: Mapping[Entry, Match]
) -> dict[tuple[str, str], list[list[str]]]:
    """By side and point. Those that make none are under the point ""."""
    listed = {(str(point.side or ""), point.name): list(its) for point, its in makers.items()}
    covered = {entry for its in makers.values() for entry in its}
    for entry in entries:
        if entry not in covered:
            listed.setdefault((str(entry.side or "") if takes_a_side(entry) else "Neither", ""), []).append(entry)
    return {key: [_quoted(entry, matches.get(entry)) for entry in its] for key, its in listed.items()}


def study(
    folder: PathLike,
    *,
    by: str | None = None,
    points: PathLike | None = None,
    count_copies: bool = False,
    html: PathLike | None = None,
    force: bool = False,
    backbone: str | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """What `qam study --json` prints for the folder of `extract_documents`. It writes points.csv and matches.csv there.

    The shares are the model's, and have no interval, until the sheet of `draw_sample` is filled in. `by` is a column
    whose groups get shares of their own. `points` is a table in place of the points that qam would find. A form letter
    counts once, unless `count_copies`. `backbone` is a copy of the pretrained model that matches points.

    >>> _ = qam.extract_documents("essays", "found", topic="Should we ban cars in city centres?", model="fast")
    >>> (topic,) = qam.study("found")["topics"]
    >>> topic["documents"], topic["shares"]["Support"]["interval"]
    (3, None)
    """
    check_page_name(html, force)
    with heard_warnings() as warnings:
        studied = _read(path := Path(folder), by)
        given = read_points(Path(points), studied) if points else None
        check_unedited(path, Path(points) if points else None, force)
        checked = read_check(path, studied)

    from qam.models.points.encoder import PointEncoder

    finder = PointFinder(studied.topics, given, PointEncoder(backbone, device))
    found = [finder.of_topic(topic) for topic in studied.topics]
    number(all_points := [point for its, _ in found for point in its])
    matches = {entry: match for _, its in found for entry, match in its.items()}
    with exclusive(path, _busy(path)):
        rows = {its: matches.get(its.original or its) for topic in studied.topics for its in topic.entries}
        write_points(path, all_points, rows, are_given=bool(given), count_copies=count_copies)
    makers = [counted(its_matches, its_points) for its_points, its_matches in found]
    pairs = list(zip(studied.topics, makers, strict=True))
    report = {
        "model": studied.model,
        "by": studied.by or None,
        "count_copies": count_copies,
        "points_given": bool(given),
        "topics": [topic_figures(topic, checked, its, count_copies=count_copies) for topic, its in pairs],
    }
    report["methods"] = methods_paragraph(report)
    if html:
        from qam.reports.study.page import write_study_page

        reasons = sum((topic.unread for topic in studied.topics), Counter[str]())
        warnings += [f"Left out of every figure: {count(n, 'document')}. {why}" for why, n in reasons.items() if why]
        quotations = [_quotations(topic.distinct, its, matches) for topic, its in pairs]
        write_study_page(Path(html), report, quotations, warnings, [str(path), *[str(points)] * bool(points)])
    return report
