"""An audit as plain text."""

import shutil
import textwrap

from qam.metrics.suspects import LEAST_EXAMPLES, Audit, Suspect

_CONTEXT_CHARACTERS = 160
RANK_NOTE = (
    "The rank says where to look first, and not how likely a label is to be wrong: the model errs too, and doubts "
    "many good labels. Read each by your guidelines."
)


def summary(report: Audit) -> str:
    listed, doubted = len(report["suspects"]), report["doubted"]
    text = f"The model doubts {doubted:,} of {report['judged']:,} {report['layer']} labels."
    if listed > doubted:
        return f"{text} The list goes on to {listed:,}: the others look right to it."
    return f"{text} The list has the {listed:,} that it doubts most." if listed < doubted else text


def not_judged(report: Audit) -> str:
    each = ", ".join(f"{count:,} {label}" for label, count in report["not_judged"].items())
    return each and f"Not judged, since other documents had fewer than {LEAST_EXAMPLES} examples to learn from: {each}."


def _setting(suspect: Suspect) -> list[tuple[str, str]]:
    """What the sentence is judged beside: its claims, or else the text next to it."""
    if suspect["claims"]:
        return [("Claim", "the sentence itself" if c == suspect["sentence"] else c) for c in suspect["claims"]]
    before, after = suspect["before"], suspect["after"]
    if len(before) > _CONTEXT_CHARACTERS:
        before = "..." + before[-_CONTEXT_CHARACTERS:].split(" ", 1)[-1]
    if len(after) > _CONTEXT_CHARACTERS:
        after = after[:_CONTEXT_CHARACTERS].rsplit(" ", 1)[0] + "..."
    return [("Before", before), ("After", after)]


def _suspect_text(rank: int, suspect: Suspect, width: int) -> str:
    ruled = ", ruled on" if suspect["ruled"] else ""
    heading = (
        f"Rank {rank}. Labelled {suspect['label']}, suggested {suspect['suggested']}  "
        f"{suspect['item']} in {suspect['doc_id']}{ruled}"
    )
    parts = [("Sentence", suspect["sentence"]), *_setting(suspect), ("Topic", suspect["topic"])]
    lines = (
        textwrap.fill(text, width, initial_indent=f"   {name:10}", subsequent_indent=" " * 13)
        for name, text in parts
        if text
    )
    return "\n".join([heading, *lines])


def _referral_text(report: Audit) -> str:
    lines = [f"Referred {report['referred']} new item(s) to the adjudicator. Next: qam annotate push"]
    if ruled := sum(suspect["ruled"] for suspect in report["suspects"]):
        lines.append(
            f"Passed over {ruled} suspect(s) that the adjudicator has already ruled on. "
            "To change a ruling: qam annotate rule ITEM LABEL"
        )
    return "\n".join(lines)


def audit_text(report: Audit, shown: int | None = None) -> str:
    """The summary comes last, where a long list leaves it in sight. `shown` cuts the list short."""
    width = min(110, max(50, shutil.get_terminal_size().columns))
    suspects = report["suspects"]
    entries = [_suspect_text(rank, suspect, width) for rank, suspect in enumerate(suspects[:shown], 1)]
    ending = [
        summary(report),
        f"{shown} are shown. For all, add --top {len(suspects)} or --html FILE."
        if len(entries) < len(suspects)
        else "",
        textwrap.fill(RANK_NOTE, width) if entries else "",
        not_judged(report),
        _referral_text(report) if "referred" in report else "",
    ]
    return "\n\n".join([*entries, "\n".join(filter(None, ending))])
