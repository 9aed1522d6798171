"""Render an HTML template. Every value is escaped."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from qam.errors import QamError
from qam.files.atomic import write_bytes
from qam.files.text import PathLike
from qam.version import __version__


def check_page_name(html: PathLike | None) -> None:
    """The page replaces a file of its name, so that must not be able to be a corpus."""
    if html is not None and Path(html).suffix.lower() not in (".html", ".htm"):
        raise QamError(f"{html} is not a name for a web page. End it in .html.")


def write_page(path: Path, template: str, **values: object) -> None:
    environment = Environment(loader=PackageLoader("qam.reports", "."), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template(template).render(version=__version__, **values)
    write_bytes(path, page.encode(errors="replace"))
