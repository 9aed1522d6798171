"""The commands that need no model, at QAM's full size and at ten times that."""

from dataclasses import replace
from pathlib import Path

import qam
from benchmarks.processes import Finished, run_module
from qam.files.csv_output import write_csv
from qam.files.tables import read_table

# QAM has 3,237 windows, and IAM dev gives 328.
_COPIES = (10, 100)
_ANNOTATORS = ("a", "b", "c", "d")


def _write_iam(data: Path, folder: Path, copies: int) -> None:
    """IAM dev again and again. Each copy has ids and sentences of its own, or it would be dropped as a repeat."""
    for part, sources, article, texts in (("CEPE", ["dev"], 5, (3, 4)), ("stance", ["train", "dev", "test"], 3, (2,))):
        lines = [
            line for name in sources for line in (data / "iam" / part / f"{name}.txt").read_text("utf-8").split("\n")
        ]
        (folder / part).mkdir(parents=True)
        with (folder / part / "train.txt").open("w", encoding="utf-8") as file:
            for copy in range(copies):
                for cells in (line.split("\t") for line in lines):
                    for column in (article, *texts) if len(cells) > 1 else ():
                        cells[column] = f"{copy}:{cells[column].strip()}"
                    file.write("\t".join(cells) + "\n")


def _answer_sheets(folder: Path) -> None:
    for number, name in enumerate(_ANNOTATORS):
        table = read_table(folder / f"{name}.xlsx", ("id", "label"))
        ids = (row.cells[table.required("id")] for row in table.rows)
        # People agree, except on the ids that end in their own number.
        rows = ((item, "Others" if item[-1] == str(number) else ("Case", "Expert")[item[-2] < "8"]) for item in ids)
        write_csv(folder / "answered" / f"{name}.csv", ("id", "label"), rows)


def _round(data: Path, folder: Path, copies: int) -> tuple[int, dict[str, Finished]]:
    runs = {}

    def timed(name: str, *arguments: object) -> None:
        runs[name] = run_module("qam", *arguments, "--json")

    _write_iam(data, folder / "iam", copies)
    corpus, workspace, sheets = folder / "corpus", ("-w", folder / "workspace"), folder / "sheets"
    timed("build", "build-from-iam", folder / "iam", "-o", corpus)
    timed("stats", "stats", corpus)
    timed("init", "annotate", "init", corpus, *workspace, "--annotators", ",".join(_ANNOTATORS), "--adjudicator", "e")
    timed("push sheets", "annotate", "push", *workspace, "--sheets", sheets)
    _answer_sheets(sheets)
    timed("pull sheets", "annotate", "pull", *workspace, "--sheets", sheets / "answered")
    timed("iaa", "iaa", folder / "workspace")
    windows = [
        replace(w, labels=tuple(q._replace(type="Case") for q in w.labels))
        for w in qam.read_split(corpus / "train.json")
    ]
    for name, step in (("gold", 1), ("a", 2), ("b", 3)):
        qam.write_split(folder / f"{name}.json", (replace(window, labels=window.labels[::step]) for window in windows))
    timed("evaluate", "evaluate", folder / "gold.json", folder / "a.json")
    timed("compare", "compare", folder / "gold.json", folder / "a.json", folder / "b.json")
    return len(windows), runs


def measure(data: Path, scratch: Path) -> list[str]:
    (few, small), (many, large) = (_round(data, scratch / f"scale-{copies}", copies) for copies in _COPIES)
    lines = [f"whole process, at {few:,} and at {many:,} windows"]
    for name in small:
        growth = large[name].seconds / small[name].seconds
        figures = "".join(f"{run.seconds:8.1f} s {run.peak_gib:5.2f} GiB" for run in (small[name], large[name]))
        lines.append(f"    {name:12}{figures}  {growth:4.1f} times as long")
    return ["\n".join(lines)]
