import os
import re
from dataclasses import replace
from unittest import mock

import yaml
from lxml import html
from markdown_it import MarkdownIt

import qam
from tests.annotation.question_helpers import document

PEOPLE = ["zofia.kowal@uni.example", "Quentin Marsh", "bartek"]
ADJUDICATOR = "eva"
NOTE = "A note for the adjudicator alone"


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def everything_in(folder):
    return "\n".join(f"{name}\n{content.decode(errors='replace')}" for name, content in files_of(folder).items())


def loaded(release, cache):
    """As the real library reads the folder, offline."""
    import datasets

    with mock.patch.object(datasets.config, "HF_HUB_OFFLINE", True):
        splits = datasets.load_dataset(os.fspath(release), cache_dir=os.fspath(cache / "cache"))
    return {name: list(rows) for name, rows in splits.items()}


def corpus_of(folder, **splits):
    for split, documents in splits.items():
        name = "documents.jsonl" if split == "documents" else f"{split}.documents.jsonl"
        qam.write_documents(folder / "corpus" / name, documents, force=True)
    return folder / "corpus"


def annotated(name, claims, links, **others):
    return replace(document(name, 3), argument=qam.Argument(claims, links), **others)


def card(release):
    """The front matter, and the rest as a browser has it."""
    _, front_matter, body = re.split(r"(?m)^---\n", (release / "README.md").read_text(), maxsplit=2)
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(body)
    return yaml.safe_load(front_matter), html.fromstring(page)


def rows_of(page):
    """Each table row's other cells, by its first."""
    rows = ([cell.text_content() for cell in row] for row in reversed(list(page.iter("tr"))))
    return {first: others for first, *others in rows}
