"""`--html` replaces only a page that qam wrote."""

import pytest

import qam
from tests.helpers import SAMPLE, cli, refused, write_csv

GOLD = SAMPLE / "qam" / "test.json"
TOPIC = ("--topic", "Should we ban cars?")


@pytest.mark.parametrize(
    "command",
    [
        ("evaluate", GOLD, GOLD),
        ("compare", GOLD, GOLD, GOLD),
        ("iaa", "ratings.csv"),
        ("audit", SAMPLE / "qam"),
        ("extract", SAMPLE / "essay.txt", *TOPIC),
        ("extract", SAMPLE / "texts", "-o", "found", *TOPIC),
    ],
    ids=lambda command: command[0],
)
def test_a_users_own_page_is_kept(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "ratings.csv", [{"item": n, "ana": n % 2, "ben": n % 3} for n in range(9)])
    (tmp_path / "essay.html").write_text("<p>Mine, about qam.</p>")
    assert "--force" in refused(*command, "--html", "essay.html")
    assert (tmp_path / "essay.html").read_text() == "<p>Mine, about qam.</p>"


def test_qams_page_is_replaced_until_someone_edits_it(tmp_path):
    page = tmp_path / "errors.html"
    qam.evaluate(GOLD, GOLD, html=page)
    qam.compare(GOLD, GOLD, GOLD, html=page)
    page.write_text(page.read_text().replace("</body>", "<p>My remark.</p></body>"))
    assert "--force" in refused("evaluate", GOLD, GOLD, "--html", page)
    assert "My remark." in page.read_text()
    assert cli("evaluate", GOLD, GOLD, "--html", page, "--force").exit_code == 0
    assert "My remark." not in page.read_text()
