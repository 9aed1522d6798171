"""A study's paragraph for a methods section. It states only what was done."""

from collections.abc import Iterator

from qam.reports.base.wording import count
from qam.reports.terminal.tables import Report


def has_sides(report: Report) -> bool:
    return any(topic["shares"]["Support"]["value"] is not None for topic in report["topics"])


def _sentences(report: Report) -> Iterator[str]:
    topics = report["topics"]

    def total(key: str) -> int:
        return sum(topic[key] for topic in topics)

    read, checked = sum(topic["with_copies"]["documents"] for topic in topics), total("checked")
    on = f" on {len(topics):,} topics" if len(topics) > 1 else ""
    result = "gave each a side (Support, Against or Neither)" if has_sides(report) else "found their claims"
    yield f"{count(read, 'document')}{on} {'was' if read == 1 else 'were'} read by {report['model']}, which {result}."
    if total("unread"):
        yield f"A further {total('unread'):,} could not be read, and are left out."
    if total("copies"):
        how = "are counted each time" if report["count_copies"] else "are not counted"
        yield (
            f"Of them, {total('copies'):,} repeated an earlier one, whole or nearly (found by MinHash: at least 8 "
            f"words, with 60% of the word trigrams shared), and {how}."
        )
    if checked:
        where = f" in {sum(bool(topic['checked']) for topic in topics)} of the topics" if len(topics) > 1 else ""
        yield (
            f"A person gave a side to a random sample of {count(checked, 'distinct document')}{where}, without "
            f"seeing the model's, and agreed with the model on {total('model_right'):,} "
            f"({total('model_right') / checked:.0%})."
        )
        yield (
            "The shares were corrected by that sample, with power-tuned prediction-powered inference (Angelopoulos et "
            "al., 2023). Their 95% intervals are about these documents, and not about any wider public."
        )
    if has_sides(report) and not all(topic["checked"] > 1 or not topic["documents"] for topic in topics):
        yield f"The {'other ' if checked else ''}shares are the model's, and were not checked by hand."
    if any(topic["points"] for topic in topics):
        origin = (
            "given by the authors" if report["points_given"] else "found by Ward clustering, each in a document's words"
        )
        yield (
            f"Each side's points were {origin}. A sentence encoder (all-MiniLM-L12-v2, adapted on ArgKP) matched each "
            "document to at most one. Those counts were not checked by hand."
        )


def methods_paragraph(report: Report) -> str:
    return " ".join(_sentences(report))
