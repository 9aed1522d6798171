"""Scores as plain text."""

from qam.reports.terminal import Report, table
from qam.reports.wording import f1_with_interval


def evaluation_text(report: Report) -> str:
    parts = []
    for unit in ("window", "article"):
        rows = (
            (
                view.replace("_", ", "),
                *(scores[count] for count in ("predicted", "gold", "correct")),
                *(f"{100 * scores[share]:.2f}" for share in ("precision", "recall")),
                f1_with_interval(scores),
            )
            for view, scores in report[unit].items()
        )
        parts.append(table((f"By {unit}", "predicted", "gold", "correct", "P %", "R %", "F1 % (95% interval)"), rows))
    return "\n\n".join([*parts, f"Malformed: {report['malformed']}\n{report['signature']}"])


def comparison_text(report: Report) -> str:
    parts = []
    for unit in ("window", "article"):
        rows = (
            (
                view.replace("_", ", "),
                *(f"{100 * figures[key]:.2f}" for key in ("f1_a", "f1_b", "difference")),
                "{:.1f} to {:.1f}".format(*(100 * bound for bound in figures["interval"])),
                f"{figures['p_value']:.3f}",
                "within noise" if figures["within_noise"] else f"{'A' if figures['difference'] > 0 else 'B'} is better",
            )
            for view, figures in report[unit].items()
        )
        parts.append(table((f"By {unit}", "F1 A", "F1 B", "A - B", "95% interval", "p", ""), rows))
    return "\n\n".join([*parts, report["signature"]])
