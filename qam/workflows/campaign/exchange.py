"""Push and pull: choose the transport, and hold the workspace while it works."""

from pathlib import Path
from typing import Any

from qam.annotation.campaign import open_campaign
from qam.annotation.sheets.transport import SheetFormat, Sheets
from qam.annotation.studio.connection import connect
from qam.annotation.studio.exports import ExportFile
from qam.annotation.studio.projects import Projects
from qam.annotation.transport import Source, receive_all, send_all
from qam.errors import QamError
from qam.files.text import PathLike
from qam.workflows.campaign.models import answer_as_second_reader


def push(
    workspace: PathLike,
    *,
    url: str | None = None,
    token: str | None = None,
    sheets: PathLike | None = None,
    format: SheetFormat | None = None,
) -> dict[str, dict[str, Any]]:
    """Send all that is outstanding, to Label Studio or to sheets in a folder. Safe to repeat.

    `url` and `token` default to the workspace's own server, if it has one, and else to LABEL_STUDIO_URL and
    LABEL_STUDIO_API_KEY.
    A sheet that is replaced is kept in the folder's `replaced/`. A second reader answers its pages first.
    Returns, per person: `added`, `removed`, `open` and `where`.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> sent = qam.push("campaign", sheets="sheets")
    >>> sent["ana"]["added"] == sent["ana"]["open"] > 0
    True
    """
    if url and sheets:
        raise QamError("Give either --url or --sheets. To use both, push twice.")
    if format and not sheets:
        raise QamError("--format is the format of sheets. Add --sheets DIR.")
    failure = answer_as_second_reader(workspace)
    with open_campaign(workspace, writing=True) as campaign:
        if sheets:
            sent = send_all(campaign, Sheets(campaign, Path(sheets), format))
        else:
            sent = send_all(campaign, Projects(campaign, connect(campaign, url, token)))
    if failure:
        raise failure
    return sent


def pull(
    workspace: PathLike,
    *,
    url: str | None = None,
    token: str | None = None,
    sheets: PathLike | None = None,
    export: PathLike | None = None,
    accept_older: bool = False,
) -> dict[str, dict[str, Any]]:
    """Bring answers back from Label Studio, from sheets, or from a JSON export. Safe to repeat.

    A sheet that looks like an older copy changes no pulled answer, unless `accept_older` is set.
    Returns, per person, how many answers are `new` or `changed`, and how many new `problems` there are.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> _ = qam.push("campaign", sheets="sheets")
    >>> import openpyxl
    >>> book = openpyxl.load_workbook("sheets/ana.xlsx")
    >>> next(cell for cell in book.active[1] if cell.value == "label").offset(row=1).value = "Case"
    >>> book.save("sheets/ana.xlsx")
    >>> qam.pull("campaign", sheets="sheets")["ana"]["new"]
    1
    """
    if sum(map(bool, (url, sheets, export))) > 1:
        raise QamError("Give one of --url, --sheets and --export. To use several, pull once for each.")
    if accept_older and not sheets:
        raise QamError("--accept-older is for older copies of sheets. Add --sheets DIR.")
    with open_campaign(workspace, writing=True) as campaign:
        source: Source
        if sheets:
            source = Sheets(campaign, Path(sheets), accept_older=accept_older)
            source.check_folder()
        else:
            source = ExportFile(campaign, Path(export)) if export else Projects(campaign, connect(campaign, url, token))
        return receive_all(campaign, source)
