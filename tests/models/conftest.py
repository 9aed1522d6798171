import pytest

import qam
from tests.helpers import SAMPLE


@pytest.fixture(scope="session")
def windows():
    return qam.read_split(SAMPLE / "qam" / "dev.json")


@pytest.fixture
def few(tmp_path, windows):
    qam.write_split(tmp_path / "few.json", windows[:8:2])
    return tmp_path / "few.json"


@pytest.fixture
def recipe(tmp_path, tiny_t5):
    """Write a recipe for the tiny model, with these changes."""

    def write(**changes):
        values = {"backbone": tiny_t5, "precision": "fp32", "max_target_tokens": 48, "table_width": 16, **changes}
        path = tmp_path / f"recipe-{len(list(tmp_path.glob('recipe-*')))}.toml"
        path.write_text("\n".join(f"{key} = {value!r}" for key, value in values.items()))
        return path

    return write
