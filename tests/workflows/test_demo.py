import json
import os
import subprocess
import sys
import sysconfig
import venv

import pytest

import qam
from qam.reports.terminal.demo import demo_text
from tests.helpers import ROOT, cli_json, refused


def test_the_demo_leaves_other_folders_alone_and_names_missing_data(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert "not the demo's" in refused("demo", "-o", tmp_path)
    assert "qam data fetch" in refused("demo", "--data", tmp_path, "-o", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.slow
def test_the_demo_and_the_tables_run_from_an_installed_wheel_in_another_folder(tmp_path):
    """Only the dependencies are borrowed from this environment."""
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT], check=True)
    venv.create(tmp_path / "env")
    interpreter = tmp_path / "env" / "bin" / "python"
    install = ["install", "--quiet", "--no-deps", next(tmp_path.glob("*.whl"))]
    subprocess.run([sys.executable, "-m", "pip", "--python", interpreter, *install], check=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def python(*arguments):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output([interpreter, *arguments], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "from qam.resources import resource; print(resource())").strip() == str(site / "qam" / "_data")
    assert (site / "qam" / "py.typed").exists()
    assert json.loads(python(interpreter.with_name("qam"), "tables", "-o", "tables", "--json"))["records"] > 0
    result = json.loads(python("-m", "qam", "demo", "--json"))
    assert 0.5 < result["agreement"]["layers"]["claim"]["cohen_kappa"]["value"] < 1
    assert 0.5 < result["agreement"]["cohen_kappa"]["value"] < 1
    assert result["annotation"]["adjudicated"] > 0
    assert result["test"]["document"]["claim_evidence"]["correct"] > 0
    assert "Claim (Against): Opponents argue" in result["essay"]
    assert all(words in demo_text(result, "qam") for words in ("model-labelled", "scripted", "essay.html"))
    assert json.loads(python("-m", "qam", "demo", "--json"))["test"] == result["test"]


@pytest.mark.slow
def test_the_papers_path_goes_through_label_studio_to_quadtag(tmp_path, own_server):
    (tmp_path / ".qam-demo").touch()
    own_server(tmp_path / "workspace")
    result = cli_json("demo", "--quadtag", "-o", tmp_path)
    assert 0.5 < result["agreement"]["cohen_kappa"]["value"] < 1
    assert result["annotation"]["adjudicated"] > 0
    assert all(qam.corpus_stats(tmp_path / "annotated")["dev"]["types"].values())
    assert result["test"]["window"]["claim_evidence"]["correct"] > 0
    assert all(words in demo_text(result, "qam") for words in ("Evidence (", "model-labelled", "scripted", "Try next"))
    assert qam.run_demo(output=tmp_path, quadtag=True)["test"] == result["test"]
