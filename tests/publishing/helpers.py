import os
from unittest import mock

PEOPLE = ["zofia.kowal@uni.example", "Quentin Marsh", "bartek"]
ADJUDICATOR = "eva"
NOTE = "A note for the adjudicator alone"


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def everything_in(folder):
    return "\n".join(f"{name}\n{content.decode()}" for name, content in files_of(folder).items())


def loaded(release, cache):
    """As the real library reads the folder, offline."""
    import datasets

    with mock.patch.object(datasets.config, "HF_HUB_OFFLINE", True):
        splits = datasets.load_dataset(os.fspath(release), cache_dir=os.fspath(cache / "cache"))
    return {name: list(rows) for name, rows in splits.items()}
