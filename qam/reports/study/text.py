"""A study's figures as plain text."""

import textwrap
from collections.abc import Iterator

from qam.reports.base.wording import count
from qam.reports.study.methods import has_sides
from qam.reports.terminal.tables import Report, table

SIDES = ("Support", "Against", "Neither")
_WIDTH = 90


def percent(share: float) -> str:
    """A share that is neither none nor all never reads as if it were."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def span(share: Report) -> str:
    return "{:.0f} to {:.0f}".format(*(100 * bound for bound in share["interval"])) if share["interval"] else ""


def share_rows(report: Report, topic: Report) -> list[tuple[str, Report]]:
    """Each set of documents that has shares of its own, with its name. The first is the whole."""
    other = (
        ("Each form letter once", "without_copies") if report["count_copies"] else ("With every copy", "with_copies")
    )
    return [("All", topic), *topic["groups"].items(), *[(other[0], topic[other[1]])] * bool(topic["copies"])]


def standing(topic: Report) -> str:
    """How far its shares can be trusted."""
    if not topic["shares"]["Support"]["interval"]:
        return "These shares are the model's, and unchecked."
    return (
        f"These shares are corrected by a hand check of {count(topic['checked'], 'document')}, on "
        f"{topic['model_right']:,} of which the model was right. The ranges are 95% intervals."
    )


def tally(report: Report, topic: Report) -> str:
    copies = "{} of them copies" if report["count_copies"] else "and {} copies that are not counted"
    parts = [count(topic["documents"], "document"), *[copies.format(f"{topic['copies']:,}")] * bool(topic["copies"])]
    return ", ".join(parts) + "." + (f" Not read: {topic['unread']:,}." if topic["unread"] else "")


def _topic_lines(report: Report, topic: Report) -> Iterator[str]:
    yield f"{topic['topic']}\n{tally(report, topic)}"
    if has_sides(report) and topic["documents"]:
        cells = (
            (
                name,
                its["documents"],
                *(percent(s["value"]) + (f" ({span(s)})" if span(s) else "") for s in its["shares"].values()),
            )
            for name, its in share_rows(report, topic)
        )
        yield f"{table((report['by'] or '', 'documents', *SIDES), cells)}\n{standing(topic)}"
    for side, rest in topic["uncovered"].items():
        points = (its for its in topic["points"] if (its["stance"] or "") == side)
        rows = [(textwrap.shorten(its["text"], _WIDTH, placeholder="…"), its["documents"]) for its in points]
        yield table((f"Points {side and f'({side})'}", "documents"), [*rows, ("None of these", rest["documents"])])


def study_text(report: Report, folder: object) -> str:
    parts = [part for topic in report["topics"] for part in _topic_lines(report, topic)]
    if has_sides(report) and not any(topic["checked"] for topic in report["topics"]):
        parts.append(f"For intervals, fill in the sheet of: qam study {folder} --sample 60")
    return "\n\n".join(parts)
