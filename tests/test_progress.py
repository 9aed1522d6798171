import logging
from types import SimpleNamespace

import pytest

from qam.progress import progress


@pytest.mark.parametrize(("costs", "left"), [((), "2 min 0 s"), ((7, 1, 2, 3), "5 min 0 s")])
def test_the_time_left_follows_the_size_of_the_steps_to_come(monkeypatch, caplog, costs, left):
    now = [0]
    monkeypatch.setattr("qam.progress.time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(logging.getLogger("qam"), "propagate", True)
    with caplog.at_level(logging.INFO, "qam"), progress("Steps", 4, 1, costs) as advance:
        now[0] = 60
        advance()
    assert f"Steps: 2/4, {left} left" in caplog.messages
