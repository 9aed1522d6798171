"""Write every table and figure, and the page that shows them all."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from qam.files.atomic import write_bytes
from qam.files.csv_output import write_csv
from qam.paper.figures import views_figure
from qam.paper.records import TSNE_FILE, Profile
from qam.paper.tables import PUBLISHED, paper_tables
from qam.reports.figures import save_figure, tsne_figure
from qam.reports.pages import write_page

_PAPERS_PROTOCOL = "T5-base and RoBERTa-base, trained on QAM train by Guo et al. (2023)"
_DOCUMENT = """\\documentclass{{article}}
\\usepackage[landscape,margin=15mm]{{geometry}}
\\usepackage{{booktabs}}
\\begin{{document}}
{}
\\end{{document}}
"""


def write_report(folder: Path, profiles: Sequence[Profile]) -> list[str]:
    """Returns the names of the files."""
    protocols = {PUBLISHED: _PAPERS_PROTOCOL} | {p.name: p.protocol for p in profiles if p.protocol}
    tables, written = paper_tables(profiles), ["index.html", "tables.tex"]
    for table in tables:
        if table.name != "table2":
            table.notes.extend(
                f"The protocol of {name}: {protocols[name]}." for name, _ in table.groups if name in protocols
            )
        write_bytes(folder / f"{table.name}.md", table.markdown().encode())
        write_bytes(folder / f"{table.name}.tex", table.latex().encode())
        write_csv(folder / f"{table.name}.csv", table.flat_header, table.rows)
        written += (f"{table.name}.{suffix}" for suffix in ("md", "tex", "csv"))
    # The paper's numbers have a gap, which LaTeX's own count would close.
    inputs = "\n".join(
        rf"\renewcommand{{\thetable}}{{{table.name.removeprefix('table')}}}\input{{{table.name}}}" for table in tables
    )
    write_bytes(folder / "tables.tex", _DOCUMENT.format(inputs).encode())

    # A user's own projection, which comes later, is the one they want to see.
    projected = [(profile, stored) for profile in profiles if (stored := profile.stored(TSNE_FILE))]
    figure2 = tsne_figure(projected[-1][1], f"Ours ({projected[-1][0].name}), not the paper's.") if projected else None
    images: dict[str, str | None] = {}
    for name, title, figure in (
        ("figure2", "Figure 2: evidence sentences by type (t-SNE), as qam's extractor sees them", figure2),
        ("figure4", "Figure 4: pairs and triples", views_figure(profiles)),
    ):
        images[title] = None
        if figure is not None:
            for suffix in ("png", "pdf"):
                save_figure(figure, folder / f"{name}.{suffix}")
                written.append(f"{name}.{suffix}")
            images[title] = b64encode((folder / f"{name}.png").read_bytes()).decode()
    write_page(folder / "index.html", "tables.html", tables=tables, images=images)
    return written
