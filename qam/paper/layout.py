"""A table as Markdown and LaTeX."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from qam.reports.base.wording import latex

_MARKDOWN_MARK = re.compile(r"([\\|*_`<>\[\]])")


class Protocol(NamedTuple):
    """`name` heads its columns in CSV, where programs look for it. `title` says whose figures they are."""

    name: str
    title: str


class Column(NamedTuple):
    """`protocol` is None for the columns that name the row."""

    protocol: Protocol | None
    name: str


@dataclass(frozen=True)
class PaperTable:
    name: str
    title: str
    columns: list[Column]
    rows: list[list[str]]
    notes: list[str]

    @property
    def csv_header(self) -> list[str]:
        return [f"{protocol.name}: {name}" if protocol else name for protocol, name in self.columns]

    @property
    def groups(self) -> list[tuple[Protocol | None, int]]:
        """Each protocol, and how many columns it has."""
        return [(protocol, len(list(members))) for protocol, members in groupby(c.protocol for c in self.columns)]

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return _MARKDOWN_MARK.sub(r"\\\1", " ".join(text.split()))

        def line(cells: Iterable[str]) -> str:
            return f"| {' | '.join(map(escaped, cells))} |"

        rule = "|" + "".join("--:|" if column.protocol else "---|" for column in self.columns)
        header = (f"{protocol.title}: {name}" if protocol else name for protocol, name in self.columns)
        body = "\n".join([line(header), rule, *map(line, self.rows)])
        return "\n\n".join(filter(None, [f"### {self.title}", body, " ".join(map(escaped, self.notes))])) + "\n"

    def latex(self) -> str:
        """It needs the booktabs package, and no other."""

        def line(cells: Iterable[str]) -> str:
            # The braces keep a cell that starts with [ or * from being read as an option of the line break before it.
            return "{}" + " & ".join(cells) + r" \\"

        spans, rules, start = [], [], 1
        for protocol, size in self.groups:
            spans.append(rf"\multicolumn{{{size}}}{{c}}{{{latex(protocol.title) if protocol else ''}}}")
            rules += [rf"\cmidrule(lr){{{start}-{start + size - 1}}}"] if protocol else []
            start += size
        subject = self.title.split(": ", 1)[-1]
        caption = " ".join([f"{subject[0].upper()}{subject[1:]}.", *self.notes])
        lines = [
            r"\begin{table*}[t]",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{tabular}}{{{''.join('r' if column.protocol else 'l' for column in self.columns)}}}",
            r"\toprule",
            " & ".join(spans) + r" \\",
            " ".join(rules),
            line(latex(column.name) for column in self.columns),
            r"\midrule",
            *(line(map(latex, row)) for row in self.rows),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{latex(caption)}}}",
            rf"\label{{tab:{self.name}}}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"
