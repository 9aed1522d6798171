"""Download IAM and QAM at pinned commits. Their repositories state no licence, so qam does not carry them."""

import hashlib
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import httpx

from qam.corpus.iam.extra_rows import DRAWN_FILES, STANCES, TRAIN, drawn_rows
from qam.errors import QamError
from qam.files.atomic import write_bytes
from qam.files.text import PathLike, read_bytes
from qam.network import cause_of, client_for

log = logging.getLogger(__name__)

GITHUB = "https://raw.githubusercontent.com"
_IAM = "LiyingCheng95/IAM/5497013e36a6af07a798b42965e6a3c321aa56ae"
_QAM = "guojiapub/QuadTAG/74b9bd1f8be1fd6a52b19998be2a61da87f7b509/data/QAM"
_ATTEMPTS = 3


@dataclass(frozen=True)
class Pinned:
    local: str
    remote: str
    blob_id: str


FILES = (
    Pinned("iam/CEPE/train.txt", f"{_IAM}/CEPE/train.txt", "a6e1e2b03f5facf5c464bbaa70e26b91460ad711"),
    Pinned("iam/CEPE/dev.txt", f"{_IAM}/CEPE/dev.txt", "0906712fe68fb9ec90c3178733ba3098fd799566"),
    Pinned("iam/CEPE/test.txt", f"{_IAM}/CEPE/test.txt", "c822238aa949ab7a70151ef7d95a18620dc2dc76"),
    Pinned("iam/stance/train.txt", f"{_IAM}/stance/train.txt", "186ed9e3a0885eb96233e3c5661c4ccd80722a0c"),
    Pinned("iam/stance/dev.txt", f"{_IAM}/stance/dev.txt", "ff91ef16a0e51f6c6c330b85bb68014ba73004af"),
    Pinned("iam/stance/test.txt", f"{_IAM}/stance/test.txt", "bd5092175df13b3a4223c4b1bf31a8f099ef32a8"),
    Pinned("iam/claims/dev.txt", f"{_IAM}/claims/dev.txt", "2fba1a7ab78d588d2090534959472914a42469ff"),
    Pinned("iam/claims/test.txt", f"{_IAM}/claims/test.txt", "d8efdd9d657fda581ec8797ccad57d3720c003b5"),
    Pinned("qam/train.json", f"{_QAM}/train.json", "058b58dd1b4fdaaeda83e143669f070d12a5facf"),
    Pinned("qam/dev.json", f"{_QAM}/dev.json", "bd4bf4af33e0246010e9ee9b9f237aa1db697b88"),
    Pinned("qam/test.json", f"{_QAM}/test.json", "73afe8e4f64a062160bedbadcbb9dc6a67a5338f"),
)
# They are published in other forms, so they can only be copied.
_OTHER_TOPICS = ("other-topics/arguments.jsonl", "other-topics/articles.jsonl")


def blob_id(content: bytes) -> str:
    """The id that git gives a file, which anyone can check against the repository."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _download(url: str) -> bytes:
    log.info("Downloading %s", url)
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt / 2)
        try:
            with client_for(url, timeout=60) as client:
                response = client.get(url)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = cause_of(error)
            continue
        if response.is_success:
            return response.content
        cause = f"HTTP {response.status_code}"
        if not response.is_server_error:
            break
    raise QamError(
        f"{url} could not be downloaded: {cause}. Files that arrived whole are kept, so run the command again; "
        "or copy the data from a folder with --from."
    )


def fetch_files(files: Iterable[Pinned], output: Path, source: Path | None, mirror: str, force: bool) -> dict[str, str]:
    outcomes = {}
    for file in files:
        target = output / file.local
        if target.exists() and blob_id(read_bytes(target)) == file.blob_id:
            outcomes[file.local] = "present"
            continue
        if source and not (source / file.local).exists():
            outcomes[file.local] = "missing"
            continue
        if target.exists() and not force:
            raise QamError(f"{target} exists and differs from the published file. Move it, or replace it with --force.")
        origin = source / file.local if source else f"{mirror.rstrip('/')}/{file.remote}"
        content = read_bytes(origin) if isinstance(origin, Path) else _download(origin)
        if blob_id(content) != file.blob_id:
            raise QamError(
                f"{origin} has the wrong checksum ({blob_id(content)}, not {file.blob_id}), so it was not kept. "
                "It is damaged or another version: get it anew."
            )
        write_bytes(target, content)
        outcomes[file.local] = "copied" if source else "downloaded"
    missing = [name for name, outcome in outcomes.items() if outcome == "missing"]
    if len(missing) == len(outcomes):
        raise QamError(f"{source} has none of the files. Name the folder that holds iam/ and qam/.")
    if missing:
        log.warning("%s lacks %s.", source, ", ".join(missing))
    return outcomes


def _fetch_extra_rows(output: Path, source: Path | None) -> dict[str, str]:
    """They are no published files, so they have no checksum, and one that is there is never replaced."""
    outcomes = {}
    for name in (*DRAWN_FILES, *_OTHER_TOPICS):
        if (output / name).exists():
            outcomes[name] = "present"
        elif source and (source / name).exists():
            write_bytes(output / name, read_bytes(source / name))
            outcomes[name] = "copied"
    lacking = [name for name in DRAWN_FILES if name not in outcomes]
    if lacking and (output / TRAIN).exists() and (output / STANCES).exists():
        drawn = drawn_rows(output)
        for name in lacking:
            write_bytes(output / name, drawn[name])
            outcomes[name] = "drawn"
    return outcomes


def fetch_data(
    output: PathLike, *, source: PathLike | None = None, mirror: str | None = None, force: bool = False
) -> dict[str, str]:
    """Put IAM in `output/iam` and QAM in `output/qam`, from GitHub or from the folder `source`.

    The extra rows in `train-fragments` and `train-pairs` are copied if `source` has them, or else drawn from QAM train.
    Returns each file's outcome: downloaded, copied, drawn, present (already), or missing (from `source`).

    >>> qam.fetch_data("data")  # doctest: +SKIP
    >>> qam.fetch_data("offline", source="downloads")["qam/dev.json"]
    'copied'
    """
    folder, origin = Path(output), Path(source) if source else None
    return fetch_files(FILES, folder, origin, mirror or GITHUB, force) | _fetch_extra_rows(folder, origin)
