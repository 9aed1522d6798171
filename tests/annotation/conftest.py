import httpx
import pytest
from label_studio_sdk import LabelStudio

import qam
from tests.helpers import window, write_json


def _owner_of(server, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", server.access.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.access.token)
    return LabelStudio(base_url=server.access.url, api_key=server.access.token, timeout=600)


@pytest.fixture
def sdk(studio, monkeypatch):
    """The owner's client. It also points qam at the shared server."""
    return _owner_of(studio, monkeypatch)


@pytest.fixture
def plain_sdk(plain_studio, monkeypatch):
    return _owner_of(plain_studio, monkeypatch)


@pytest.fixture
def api(studio):
    """The SDK knows nothing of drafts."""
    headers = {"Authorization": f"Token {studio.access.token}"}
    with httpx.Client(base_url=f"{studio.access.url}/api", headers=headers, timeout=60) as client:
        yield client


@pytest.fixture
def unsent_pair(tmp_path):
    """Two annotators and eight items."""
    corpus = write_json(tmp_path / "dev.json", [window(str(n), ("A claim.", f"If a < b {n}.")) for n in range(8)])
    qam.init_campaign(corpus, tmp_path / "w", annotators=["ana", "ben"], adjudicator="eva")
    return tmp_path / "w"


@pytest.fixture
def pair(unsent_pair, sdk):
    """The same, pushed."""
    qam.push(unsent_pair)
    return unsent_pair
