"""Render an HTML template. Every value is escaped."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from qam.files.atomic import write_bytes
from qam.version import __version__


def write_page(path: Path, template: str, **values: object) -> None:
    environment = Environment(loader=PackageLoader("qam.reports", "."), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template(template).render(version=__version__, **values)
    write_bytes(path, page.encode(errors="replace"))
