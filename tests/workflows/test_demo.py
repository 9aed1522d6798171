import json
import os
import subprocess
import sys
import zipfile

import httpx
import pytest

import qam
from qam.annotation.studio.server import local_access
from qam.workflows.demo import demo_text
from tests.helpers import ROOT, refused


def test_the_demo_leaves_other_folders_alone_and_names_missing_data(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert "not the demo's" in refused("demo", "-o", tmp_path)
    assert "qam data fetch" in refused("demo", "--data", tmp_path, "-o", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_in_another_folder(tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "from qam.resources import resource; print(resource())").strip() == str(
        tmp_path / "site/qam/_data"
    )
    result = json.loads(python("-m", "qam", "demo", "--json"))
    folder = tmp_path / result["folder"]
    assert 0.5 < result["agreement"]["cohen_kappa"]["value"] < 1
    assert result["annotation"]["adjudicated"] > 0
    assert all(qam.corpus_stats(folder / "annotated")["dev"]["types"].values())
    assert result["test"]["window"]["claim_evidence"]["correct"] > 0
    assert all(words in demo_text(result, "qam") for words in ("Evidence (", "model-labelled", "scripted", "Try next"))
    with pytest.raises(httpx.ConnectError):
        httpx.get(local_access(folder / "workspace").url)
    assert json.loads(python("-m", "qam", "demo", "--json"))["test"] == result["test"]
