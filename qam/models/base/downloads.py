"""Get a backbone's files from Hugging Face or from a folder, and say how else to get them."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError
from tqdm import tqdm

from qam.errors import QamError
from qam.progress import Advance, progress

log = logging.getLogger(__name__)

WEIGHTS_FILE = "model.safetensors"
_MEGABYTE = 10**6


class UnusableBackbone(QamError):
    """`loading` adds the remedy."""


class _Explained(QamError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n{remedy}")
        self.cause = cause


@contextmanager
def loading(name_or_folder: str, revision: str | None = None) -> Iterator[None]:
    """Say how to get this model, if it fails to load. Of nested ones, the outermost knows best which is wanted."""
    if Path(name_or_folder).is_dir() or Path(name_or_folder).is_absolute():
        remedy = (
            f"{name_or_folder} must hold a whole model, as `hf download` writes it. Name its folder with --backbone."
        )
    else:
        command = f"hf download {name_or_folder}{f' --revision {revision}' if revision else ''} --local-dir FOLDER"
        remedy = f"Run `{command}` on a machine that reaches Hugging Face, and name that folder with --backbone."
    try:
        yield
    except _Explained as error:
        raise _Explained(error.cause, remedy) from None
    except UnusableBackbone as error:
        raise _Explained(str(error), remedy) from None
    except QamError:
        raise
    except Exception as error:  # The hub, its HTTP client and safetensors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise _Explained(f"The model {name_or_folder!r} cannot be loaded: {cause}", remedy) from None


def backbone_file(name_or_folder: str, file: str, revision: str | None) -> Path:
    if not Path(name_or_folder).is_dir():
        return Path(hf_hub_download(name_or_folder, file, revision=revision))
    if not Path(name_or_folder, file).is_file():
        raise UnusableBackbone(f"{name_or_folder} has no {file}.")
    return Path(name_or_folder, file)


def fetch_weights(name_or_folder: str, revision: str | None) -> None:
    """Download them ahead of their loader, which would neither say their size nor show its progress in qam's way."""
    if Path(name_or_folder).is_dir() or try_to_load_from_cache(name_or_folder, WEIGHTS_FILE, revision=revision):
        return
    with suppress(EntryNotFoundError):  # A large model comes in several files, which transformers finds.
        size = hf_hub_download(name_or_folder, WEIGHTS_FILE, revision=revision, dry_run=True).file_size
        megabytes = math.ceil((size or 0) / _MEGABYTE)
        log.info("Downloading %s from Hugging Face: %d MB, this once.", name_or_folder, megabytes)
        with progress("Downloading, MB", megabytes) as advance:
            # A program that does not show qam's messages keeps the hub's own bar.
            bar = _bar_that_calls(advance) if log.isEnabledFor(logging.INFO) else None
            hf_hub_download(name_or_folder, WEIGHTS_FILE, revision=revision, tqdm_class=bar)


def _bar_that_calls(advance: Advance) -> Any:
    """The hub may keep two bars, of bytes received and of bytes written. The further one counts."""
    shown = 0

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, total: int | None = None, initial: int = 0, **_: object) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            nonlocal shown
            if (steps := int(self.n) // _MEGABYTE - shown) > 0:
                shown += steps
                advance(steps)

    return Bar
