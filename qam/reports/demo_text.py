"""What `qam demo` prints at its end."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qam.progress import duration
from qam.reports.wording import f1_with_interval, interval, value

_VIEWS = {"quadruplet": "quadruplet", "claim_evidence": "claim and evidence", "claim": "claim"}
_SAMPLE_CAVEAT = "The sample is invented and model-labelled, and its annotators are scripted. It only shows the path."


def _kappa_line(name: str, report: Mapping[str, Any]) -> str:
    return f"  {name:20}{value(report['cohen_kappa'])} ({interval(report['cohen_kappa'])})"


def _f1_lines(views: Mapping[str, Any]) -> list[str]:
    return [f"  {name:20}{f1_with_interval(views[view])}" for view, name in _VIEWS.items()]


def _from_texts(result: Mapping[str, Any]) -> list[str]:
    documents = result["documents"]
    return [
        f"\nFROM RAW TEXTS\n\nCohen's kappa on the sample's {sum(documents.values())} texts",
        *(_kappa_line(layer, report) for layer, report in result["agreement"]["layers"].items()),
        f"F1 of the extractor on {documents['test']} of them, after adapting to {documents['train']} on other topics",
        *_f1_lines(result["test"]["document"]),
    ]


def _from_iam(result: Mapping[str, Any]) -> list[str]:
    articles, annotation = result["articles"], result["annotation"]
    annotated, tested, caveat = "the sample's dev split", "the sample's test split", _SAMPLE_CAVEAT
    if result["real_data"]:
        annotated, tested = "IAM dev", "QAM test"
        caveat = (
            "The annotators are scripts: QAM's published types with seeded slips. The model is t5-small, trained on "
            "a tenth of the paper's data,\nso its F1 is not comparable with the paper's. Left out because they overlap "
            f"test: {', '.join(result['left_out']) or 'none'}.\nThe raw texts are invented and model-labelled."
        )
    return [
        f"\nTHE PAPER'S PATH\n\nExtracted by QuadTAG from {tested}:\n",
        "\n\n".join(result["examples"]) or "Nothing: the model found no quadruplet.",
        f"\nAgreement on {annotated} ({annotation['items']} sentences, {annotation['adjudicated']} adjudicated)",
        _kappa_line("Cohen's kappa", result["agreement"]),
        f"F1 by window on {tested} ({articles['test']} articles; trained on {articles['train']} annotated "
        f"articles, selected on {articles['dev']})",
        *_f1_lines(result["test"]["window"]),
        f"\n{caveat}",
    ]


def demo_text(result: Mapping[str, Any], command: str) -> str:
    """`command` is how this user calls qam."""
    folder = Path(result["folder"])
    pages = [folder / "essay.html", folder / "texts" / "agreement.html", folder / "texts" / "errors.html"]
    real_data = f"  Use the real data:        {command} data fetch -o data && {command} demo --data data"
    return "\n".join(
        [
            *_from_texts(result["texts"]),
            *_from_iam(result),
            "\nWITHOUT TRAINING\n\nThe extractor that ships with qam, on a short essay:\n",
            result["essay"],
            f"\nDone in {duration(result['seconds'])}. Try next:",
            f"  Open in a browser:        {', '.join(map(str, pages))}",
            f'  Read a text of your own:  {command} extract FILE --topic "Should we ...?"',
            f"  See the labelling pages:  {command} annotate serve -w {folder / 'workspace'}",
            f"  Score every view:         {command} evaluate {result['test_file']} {folder / 'test-predictions.json'}",
            *([] if result["real_data"] else [real_data]),
            "  Build your own corpus:    docs/guide.md",
        ]
    )
