"""Write every table and figure, and the page that shows them all."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from matplotlib.figure import Figure

from qam.files.csv_output import write_csv
from qam.files.own_files import CHECKSUMS_FILE, write_unless_edited
from qam.paper.figures import views_figure, with_views
from qam.paper.owners import explanations, is_shipped, protocol_of
from qam.paper.ranking import RANKING
from qam.paper.records import TSNE_FILE, Profile
from qam.paper.tables import OTHER_RECORDS, paper_tables
from qam.reports.base.figures import save_figure, tsne_figure
from qam.reports.base.pages import write_page

_DOCUMENT = """\\documentclass{{article}}
\\usepackage[landscape,margin=15mm]{{geometry}}
\\usepackage{{booktabs}}
\\begin{{document}}
{}
\\end{{document}}
"""


class _Drawing(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def _drawings(profiles: Sequence[Profile]) -> Iterator[_Drawing]:
    # A user's own projection, which comes later, is the one they want to see.
    for profile in [profile for profile in profiles if profile.stored(TSNE_FILE)][-1:]:
        whose = f"From {protocol_of(profile).title}, and not the paper's figure."
        caption = f"{whose} Each point is an evidence sentence, placed by the encoder that the image names."
        figure = tsne_figure(profile.stored(TSNE_FILE) or {}, whose)
        yield _Drawing("figure2", "Figure 2: evidence sentences by type (t-SNE)", caption, figure)
    shown, explained = with_views(profiles), explanations(profiles)
    caption = (
        "Each bar is a system's F1 on test, by window, with its 95% interval. Only the dashed line is from Guo et al. "
        "(2023): QuadTAG in their Table 4. " + " ".join(explained[protocol_of(profile)] for profile in shown)
    )
    yield _Drawing("figure4", "Figure 4: pairs and triples", caption, views_figure(shown))


def _draft(folder: Path, profiles: Sequence[Profile]) -> None:
    tables, explained = paper_tables(profiles), explanations(profiles)
    for table in tables:
        if table.name != "table2":  # It counts a corpus, and no run.
            table.notes[:0] = (explained[protocol] for protocol, _ in table.groups if protocol in explained)
        (folder / f"{table.name}.md").write_bytes(table.markdown().encode())
        (folder / f"{table.name}.tex").write_bytes(table.latex().encode())
        write_csv(folder / f"{table.name}.csv", table.csv_header, table.rows)
    # The paper's numbers have a gap, which LaTeX's own count would close.
    letters = {RANKING: "R", OTHER_RECORDS: "A"}
    numbers = {table.name: letters.get(table.name, table.name.removeprefix("table")) for table in tables}
    inputs = (rf"\renewcommand{{\thetable}}{{{number}}}\input{{{name}}}" for name, number in numbers.items())
    (folder / "tables.tex").write_bytes(_DOCUMENT.format("\n".join(inputs)).encode())
    figures = []
    for name, title, caption, figure in _drawings(profiles):
        for suffix in ("png", "pdf"):
            save_figure(figure, folder / f"{name}.{suffix}")
        image = b64encode((folder / f"{name}.png").read_bytes()).decode()
        figures.append({"title": title, "caption": caption, "image": image})
    has_own = not all(map(is_shipped, profiles))
    write_page(folder / "index.html", "tables.html", tables=tables, figures=figures, has_own=has_own)


def write_report(folder: Path, profiles: Sequence[Profile], force: bool) -> list[str]:
    """Returns the names of the files."""
    with TemporaryDirectory() as draft:
        _draft(Path(draft), profiles)
        files = {path.name: path.read_bytes() for path in sorted(Path(draft).iterdir())}
    write_unless_edited(folder, files, force, (f"{OTHER_RECORDS}.{suffix}" for suffix in ("md", "tex", "csv")))
    return [*files, CHECKSUMS_FILE]
