"""Draw t-SNE panels, and save any figure."""

import textwrap
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qam.errors import QamError
from qam.files.atomic import replacing

# Okabe and Ito's colours, which stay apart under colour blindness. Shapes say the same again.
COLOURS = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00")
_MARKERS = "s^DoXvP*"
# In an image's metadata. It tells one that qam may draw anew from one of the user's.
_MARK = "Drawn by qam"
_COMMENTED = {"pil_kwargs": {"comment": _MARK}}
_SAVED_WITH: dict[str, dict[str, Any]] = {
    ".png": {"metadata": {"Software": _MARK}},
    # Without a date, the same figure gives the same bytes.
    ".pdf": {"metadata": {"Creator": _MARK, "CreationDate": None}},
    ".svg": {"metadata": {"Creator": _MARK}},
    ".jpg": _COMMENTED,
    ".jpeg": _COMMENTED,
}


def check_image_path(path: Path, force: bool = False) -> None:
    if path.suffix.lower() not in _SAVED_WITH:
        raise QamError(f"{path} has no image suffix. Use one of: {', '.join(_SAVED_WITH)}.")
    if path.is_file() and not force and (content := path.read_bytes()) and _MARK.encode() not in content:
        raise QamError(f"{path} already exists, and qam did not draw it. Choose another name, or add --force.")


def save_figure(figure: Figure, path: Path) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        figure.savefig(draft, format=suffix.removeprefix("."), dpi=130, **_SAVED_WITH[suffix])


def literal(text: str) -> str:
    """matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")


def tsne_figure(projection: dict[str, Any], whose: str = "") -> Figure:
    panels = projection["panels"]
    columns, rows = min(2, len(panels)), (len(panels) + 1) // 2
    figure = Figure((max(6, 4.6 * columns), 3.7 * rows + 0.8), layout="constrained")
    run = projection.get("run")
    model = f"the {projection['system']} run {run}" if run else "the extractor that ships with qam"
    figure.suptitle(literal(f"{whose} t-SNE of the encoder of {model}".strip()), fontsize=10, wrap=True)
    styles = dict(zip(projection["types"], zip(cycle(COLOURS), cycle(_MARKERS)), strict=False))
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, xticks=[], yticks=[])
        axes.set_title(literal(f"{textwrap.fill(panel['topic'], 56)}\n{len(panel['points'])} sentences"), fontsize=10)
        for name, (colour, marker) in styles.items():
            x, y = ([point[n] for point in panel["points"] if point[2] == name] for n in (0, 1))
            axes.scatter(x, y, color=colour, marker=marker, s=40, edgecolors="white", linewidths=0.5)
    handles = [Line2D([], [], color=colour, marker=marker, linestyle="") for colour, marker in styles.values()]
    figure.legend(handles, list(map(literal, styles)), loc="outside lower center", ncols=5, frameon=False)
    return figure
