"""What `qam demo` prints at its end."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qam.progress import duration
from qam.reports.base.wording import f1_with_interval, stated

_VIEWS = {"quadruplet": "quadruplet", "claim_evidence": "claim and evidence", "claim": "claim"}
_SAMPLE_CAVEAT = "The sample is invented and model-labelled, and its annotators are scripted. It only shows the path."
_REAL_CAVEAT = (
    "The annotators are scripts: QAM's published types with seeded slips. The model is t5-small, trained on a tenth of "
    "the paper's data,\nso its F1 is not comparable with the paper's. Left out because they overlap test: {}."
)


def _f1_lines(views: Mapping[str, Any]) -> list[str]:
    return [f"  {name:20}{f1_with_interval(views[view])}" for view, name in _VIEWS.items()]


def _from_texts(result: Mapping[str, Any]) -> list[str]:
    texts = result["articles"]
    return [
        f"\nHow far the annotators agreed on the {sum(texts.values())} texts (Cohen's kappa)",
        *(f"  {layer:20}{stated(its['cohen_kappa'])}" for layer, its in result["agreement"]["layers"].items()),
        f"\nF1 of the model on {texts['test']} texts, after adapting to {texts['train']} on other topics",
        *_f1_lines(result["test"]["document"]),
        f"\n{_SAMPLE_CAVEAT}",
    ]


def _from_iam(result: Mapping[str, Any]) -> list[str]:
    articles, annotation = result["articles"], result["annotation"]
    annotated, tested, caveat = "the sample's dev split", "the sample's test split", _SAMPLE_CAVEAT
    if result["real_data"]:
        annotated, tested, caveat = "IAM dev", "QAM test", _REAL_CAVEAT.format(", ".join(result["left_out"]) or "none")
    return [
        f"\nExtracted by QuadTAG from {tested}:\n",
        "\n\n".join(result["examples"]) or "Nothing: the model found no quadruplet.",
        f"\nAgreement on {annotated} ({annotation['items']} sentences, {annotation['adjudicated']} adjudicated)",
        "  Cohen's kappa       " + stated(result["agreement"]["cohen_kappa"]),
        f"F1 by window on {tested} ({articles['test']} articles; trained on {articles['train']} annotated "
        f"articles, selected on {articles['dev']})",
        *_f1_lines(result["test"]["window"]),
        f"\n{caveat}",
    ]


def demo_text(result: Mapping[str, Any], command: str) -> str:
    """`command` is how this user calls qam."""
    folder = Path(result["folder"])
    pages = f"{folder / 'agreement.html'}, {folder / 'errors.html'}"
    if "essay" in result:
        lines = _from_texts(result)
        steps = {
            "See what the model finds": folder / "essay.html",
            "See agreement and errors": pages,
            "Read a text of your own": f'{command} extract FILE --topic "Should we ...?"',
            "Walk the paper's path": f"{command} demo --quadtag",
        }
    else:
        lines = _from_iam(result)
        steps = {
            "See agreement and errors": pages,
            "See the labelling pages": f"{command} annotate serve -w {folder / 'workspace'}",
        }
        if not result["real_data"]:
            steps["Use the real data"] = f"{command} data fetch -o data && {command} demo --data data"
    steps["Build your own corpus"] = "docs/guide.md"
    lines.append(f"\nDone in {duration(result['seconds'])}. Try next:")
    return "\n".join([*lines, *(f"  {name + ':':27}{how}" for name, how in steps.items())])
