"""Render an HTML template, with every value escaped, and never in the place of someone's own file."""

import zlib
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from qam.errors import QamError
from qam.files.atomic import write_bytes
from qam.files.text import PathLike
from qam.version import __version__


def _signed(page: bytes) -> bytes:
    return page + f"\n<!-- Written by qam: {zlib.crc32(page):08x} -->\n".encode()


def is_own_page(path: Path) -> bool:
    """Whether qam wrote it, and nobody has edited it since."""
    content = path.read_bytes() if path.is_file() else b""
    return content == _signed(content[: -len(_signed(b""))])


def check_page_name(html: PathLike | None, force: bool) -> None:
    """Call it before the work that the page will show, so that a refusal costs no time."""
    if html is None:
        return
    path = Path(html)
    if path.suffix.lower() not in (".html", ".htm"):
        raise QamError(f"{html} is not a name for a web page. End it in .html.")
    if path.is_file() and path.stat().st_size and not (force or is_own_page(path)):
        raise QamError(
            f"{html} already exists, and is not a page as qam wrote it. Choose another name, or add --force."
        )


def write_page(path: Path, template: str, **values: object) -> None:
    environment = Environment(loader=PackageLoader("qam.reports", "."), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template(template).render(version=__version__, **values)
    write_bytes(path, _signed(page.encode(errors="replace")))
