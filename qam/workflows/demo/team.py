"""The demo's team of scripts, and the loop of a real campaign."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qam.annotation.status import campaign_status
from qam.errors import QamError
from qam.workflows.campaign.exchange import pull, push

ANNOTATORS = ("script-a", "script-b", "script-c", "script-d")
ADJUDICATOR = "script-judge"


def is_open(workspace: Path) -> bool:
    status = campaign_status(workspace)
    return bool(status["waiting"] or status["disputed"])


def annotate(
    workspace: Path, answer: Callable[[str], object], sending: dict[str, Any], getting: dict[str, Any]
) -> None:
    """`answer` has a person answer all that they were sent. The dicts are arguments of `push` and of `pull`."""
    while is_open(workspace):
        for name, sent in push(workspace, **sending).items():
            if sent["open"]:
                answer(name)
        if not any(counts["new"] or counts["changed"] for counts in pull(workspace, **getting).values()):
            raise QamError(
                f"{workspace} has open work that the demo's scripts cannot do. Choose another folder with -o."
            )
