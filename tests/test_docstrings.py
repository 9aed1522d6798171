"""Each public name has a docstring of its own, with an example that works as written."""

import dataclasses
import doctest
import inspect
import shutil
from typing import NamedTuple

import pytest

import qam
from tests.helpers import ROOT, SAMPLE

NAMES = sorted(set(qam.__all__) - {"__version__"})
# These load a model, start a server or draw figures.
SLOW = {
    "Extraction",
    "write_extraction_page",
    "Extractor",
    "annotate_with_model",
    "audit",
    "draw_sample",
    "leaderboard",
    "study",
    "extract_documents",
    "links",
    "plot_tsne",
    "predict",
    "serve",
    "train",
    "write_tables",
}
# The demo takes minutes, so tests/workflows/test_demo.py alone runs it.
SHOWN_ONLY = {"run_demo"}
ESSAYS = {
    "buses.txt": "Cities should keep cars out of their centres. In Varnholm, buses ran a fifth faster after a ban.\n",
    "shops.txt": "A ban on cars would ruin small shops. A survey of 300 traders found that most expect to sell less.\n",
}


def own_docstring(named):
    """Dataclasses and named tuples make one of their signature, which says nothing."""
    text = named.__doc__ or ""
    return "" if text.startswith(f"{named.__name__}(") else text


def examples_of(name):
    """Those of the name itself come first, then those of its methods."""
    finder = doctest.DocTestFinder(exclude_empty=False)
    return finder.find(getattr(qam, name), name, globs={"qam": qam})


def lay_out_what_examples_read(folder):
    shutil.copytree(SAMPLE, folder / "sample")
    shutil.copytree(SAMPLE, folder / "data")
    (folder / "essays").mkdir()
    shutil.copy(SAMPLE / "essay.txt", folder / "essays")
    for name, text in ESSAYS.items():
        (folder / "essays" / name).write_text(text)


def test_an_automatic_docstring_does_not_count():
    class Pair(NamedTuple):
        left: int

    assert [own_docstring(made) for made in (Pair, dataclasses.make_dataclass("Record", ["left"]))] == ["", ""]


@pytest.mark.parametrize("name", NAMES)
def test_each_public_name_is_documented(name):
    named = getattr(qam, name)
    assert own_docstring(named)
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text()
    examples = examples_of(name)[0].examples
    is_run = [not example.options.get(doctest.SKIP) for example in examples]
    assert examples if name in SHOWN_ONLY else any(is_run), "it has no example"
    methods = [key for key, value in vars(named).items() if inspect.isroutine(value) and not key.startswith("_")]
    assert [key for key in methods if not getattr(named, key).__doc__] == []


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.slow) if n in SLOW else n for n in NAMES if n not in SHOWN_ONLY]
)
def test_the_example_runs(name, tmp_path, monkeypatch, request):
    lay_out_what_examples_read(tmp_path)
    monkeypatch.chdir(tmp_path)
    if name == "fetch_data":
        (tmp_path / "downloads").symlink_to(request.getfixturevalue("data"))
    if name in ("serve", "links"):
        request.getfixturevalue("own_server")(tmp_path / "campaign")
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    for found in examples_of(name):
        runner.run(found, out=report.append)
    assert not runner.failures, "".join(report)
