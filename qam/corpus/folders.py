"""The names of the files in a corpus folder."""

from pathlib import Path

from qam.errors import QamError
from qam.files.atomic import remove_abandoned_drafts
from qam.files.text import PathLike

SPLITS = ("train", "dev", "test")
# The name under which documents stand before they are split.
UNSPLIT = "documents"
DOCUMENTS_FILE = "documents.jsonl"
CORPUS_FILES = (DOCUMENTS_FILE, *(f"{split}.{kind}" for split in SPLITS for kind in ("json", DOCUMENTS_FILE)))
MANIFEST_FILE = "manifest.json"
MANIFEST_VERSION = 1
RELEASE_FILE = "release.json"
RATINGS_FILE = "ratings.csv"


def document_file(split: str) -> str:
    return DOCUMENTS_FILE if split == UNSPLIT else f"{split}.{DOCUMENTS_FILE}"


def split_files(corpus_or_file: PathLike) -> dict[str, Path]:
    """The split files or the document files of a corpus folder; or a lone file, under its own name."""
    path = Path(corpus_or_file)
    if not path.exists():
        raise QamError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return {path.stem.removesuffix(".documents"): path}
    remove_abandoned_drafts(path)  # A killed command may have left some of its files in place, and not the rest.
    of_windows = {split: file for split in SPLITS if (file := path / f"{split}.json").exists()}
    of_documents = {split: file for split in (*SPLITS, UNSPLIT) if (file := path / document_file(split)).exists()}
    if not (of_windows or of_documents) and (path / RELEASE_FILE).exists():
        raise QamError(f"{path} is a release without its text. Make a corpus of it with `qam restore`.")
    if not (of_windows or of_documents):
        raise QamError(
            f"{path} has no {DOCUMENTS_FILE}, and no train.json, dev.json or test.json. "
            "Make a corpus with `qam import` or `qam build-from-iam`."
        )
    if of_windows and of_documents:
        names = " and ".join(next(iter(files.values())).name for files in (of_windows, of_documents))
        raise QamError(f"{path} has both windows and documents ({names}). Name one file, or keep them in two folders.")
    return of_windows or of_documents


def one_file(corpus_or_file: PathLike) -> Path:
    """A corpus that is not split may stand for its one file."""
    first, *others = split_files(corpus_or_file).values()
    if others:
        raise QamError(f"{corpus_or_file} has several splits. Name one file, such as {others[-1]}.")
    return first
