"""Rank a corpus's or a campaign's labels by how strongly a model doubts them."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from qam.annotation.adjudication import refer_suspects
from qam.annotation.campaign import open_campaign
from qam.annotation.settled import settled_decisions
from qam.annotation.workspace import DATABASE_FILE
from qam.corpus.decisions import AUDITED, Decision, decisions_in
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import read_corpus
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.labels import Layer
from qam.metrics.suspects import LEAST_EXAMPLES, Audit, Fold, audit_report, folds_of
from qam.reports.audit.page import write_audit_page
from qam.reports.base.pages import check_page_name
from qam.reports.base.provenance import heard_warnings

log = logging.getLogger(__name__)

_LEAST_LABELS = 20
_FEW_LABELS = 100


def _in_workspace(workspace: Path, layer: Layer, scheme: PathLike | None, refer: bool) -> list[Decision]:
    if scheme is not None:
        raise QamError(f"The workspace {workspace} has a scheme of its own. Leave out --scheme.")
    with open_campaign(workspace) as campaign:
        if refer and layer not in campaign.layers:
            raise QamError(
                f"The campaign in {workspace} does not ask for a {layer}, so its adjudicator cannot rule on one. "
                "Leave out --refer."
            )
        return settled_decisions(campaign, layer)


def _in_corpus(corpus: Path, layer: Layer, scheme: PathLike | None, refer: bool) -> list[Decision]:
    splits = read_corpus(corpus, scheme_for(corpus, scheme))
    if refer:
        raise QamError(f"{corpus} is no workspace, so it has no adjudicator. Name the workspace, or leave out --refer.")
    return decisions_in(splits, layer)


def _check_enough(decisions: Sequence[Decision], folds: Sequence[Fold], kind: str, source: Path) -> None:
    judged = sum(len(fold.judged) for fold in folds)
    if judged < _LEAST_LABELS:
        counts = Counter(decision.label for decision in decisions)
        documents = len({decision.document.id for decision in decisions})
        each = ", ".join(f"{count} {label}" for label, count in counts.most_common())
        held = f"{each}, in {documents} document(s)" if decisions else "none"
        raise QamError(
            f"{source} has too few {kind} to judge: {held}. An audit needs {_LEAST_LABELS}, of two or more kinds, "
            f"each with {LEAST_EXAMPLES} examples in other documents. Label more documents, or choose another --layer."
        )
    if judged < _FEW_LABELS:
        log.warning("Only %d %s can be judged. With so few to learn from, the ranking is rough.", judged, kind)


def audit(
    source: PathLike,
    *,
    layer: str = "type",
    top: int | None = None,
    refer: bool = False,
    html: PathLike | None = None,
    force: bool = False,
    scheme: PathLike | None = None,
    seed: int = 0,
    backbone: str | None = None,
    device: str | None = None,
) -> Audit:
    """What `qam audit --json` prints: the labels of a corpus, a file or a workspace that are likeliest to be wrong.

    `layer` is "type", "stance" or "claim". Without `top`, the suspects are those that the model doubts, up to a tenth
    of the labels. `refer` has a workspace's next push send them to the adjudicator, without the model's suggestion.
    No label is ever changed. `html` also writes a page, which with `force` may replace a file that qam did not write.
    `backbone` is a local copy of the model under the reader.

    >>> report = qam.audit("sample/qam", top=3)
    >>> [suspect["suggested"] != suspect["label"] for suspect in report["suspects"]]
    [True, True, True]
    """
    source = Path(source)
    if layer not in AUDITED:
        raise QamError(f"There is no layer {layer!r}. {suggest(layer, AUDITED)}")
    if top is not None and top < 1:
        raise QamError(f"--top is {top}. Ask for at least one suspect.")
    check_page_name(html, force)
    is_workspace = (source / DATABASE_FILE).is_file()
    with heard_warnings() as warnings:
        decisions = (_in_workspace if is_workspace else _in_corpus)(source, Layer(layer), scheme, refer)
        folds = folds_of(decisions, seed)
        _check_enough(decisions, folds, f"{'settled ' if is_workspace else ''}{layer} labels", source)

    # Only now, since torch takes seconds to import.
    from qam.models.label_checking import doubts, read_inputs

    inputs = read_inputs(decisions, Layer(layer), backbone=backbone, device=device)
    report = audit_report(layer, decisions, doubts(decisions, inputs, folds), top)
    if html is not None:
        write_audit_page(Path(html), report, str(source), warnings)
    if refer:
        report["referred"] = refer_suspects(source, (item for its in report["suspects"] for item in its["items"]))
    return report
