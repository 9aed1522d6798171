"""The few calls that qam makes through label-studio-sdk, with errors that a person can act on."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from qam.errors import QamError

_PAGE_PATH = re.compile(r"/(api|projects|user|organization)(/.*)?$")
_IMPORT_BATCH = 5000
_PAGE_SIZE = 2000
_DELETE_BATCH = 500
_TOO_LARGE = 413
_TRY_AGAIN = "Nothing is lost: run this command again."


class Project(NamedTuple):
    id: int
    description: str
    label_config: str


class StoredTask(NamedTuple):
    id: int
    item: str
    shown: str
    touched: bool


def server_address(typed: str) -> str:
    """The server's root, from whatever was pasted: a project's page, an API address, or a bare host."""
    typed = typed.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"//{typed}")
        is_plain = parts.hostname in ("localhost", "127.0.0.1", "::1") or parts.port not in (None, 443)
        scheme, _ = parts.scheme or ("http" if is_plain else "https"), parts.port
    except ValueError:
        scheme = ""
    if scheme not in ("http", "https") or not parts.hostname or " " in typed:
        # What was typed is not repeated: it may be a token in the wrong variable.
        raise QamError("The Label Studio address is not valid. Write it like http://localhost:8080.")
    return f"{scheme}://{parts.netloc.rpartition('@')[2].lower()}{_PAGE_PATH.sub('', parts.path).rstrip('/')}"


def _clean_token(typed: str) -> str:
    token = re.sub(r"^(token|bearer) +", "", typed.strip().strip("\"'"), flags=re.IGNORECASE)
    if not re.fullmatch(r"[!-~]+", token):
        raise QamError(
            "The Label Studio token holds spaces or unusual characters. Copy it again from Account & Settings."
        )
    return token


class Client:
    def __init__(self, url: str, token: str) -> None:
        from label_studio_sdk import LabelStudio  # Slow to import.

        self.url = url
        self._token = _clean_token(token)
        with self._explained():
            # No retries: the SDK would repeat a timed-out import that the server has in fact stored.
            self._sdk: Any = LabelStudio(base_url=url, api_key=self._token, max_retries=0, timeout=900)
            self._sdk.users.whoami(request_options={"timeout_in_seconds": 30})

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The SDK's own messages are never passed on whole, since they can include request headers."""
        from label_studio_sdk.core.api_error import ApiError

        try:
            yield
        except httpx.HTTPError as error:
            raise QamError(
                f"Label Studio at {self.url} does not answer ({type(error).__name__}). Check the address, or start it "
                f"with `qam annotate serve`. {_TRY_AGAIN}"
            ) from None
        except json.JSONDecodeError:
            raise QamError(f"{self.url} does not answer like Label Studio. Check the address.") from None
        except ApiError as error:
            raise QamError(self._explain(error.status_code or 0, error.body)) from None

    def _explain(self, status: int, body: Any) -> str:
        fields = body if isinstance(body, dict) else getattr(body, "__dict__", {})
        detail = " ".join(str(fields[key]) for key in ("detail", "validation_errors") if fields.get(key))
        detail = detail.replace(self._token, "[token]")[:300].rstrip(".")
        if status in (401, 403):
            return (
                f"Label Studio at {self.url} refused the token ({detail or status}). Create a personal access token "
                "under Account & Settings, and put it in LABEL_STUDIO_API_KEY."
            )
        if status < 500 and not detail:
            return f"{self.url} does not answer like Label Studio (HTTP {status}). Check the address."
        return f"Label Studio at {self.url} answered HTTP {status} ({detail or 'no detail'}). {_TRY_AGAIN}"

    def accounts(self) -> dict[int, str]:
        with self._explained():
            return {user.id: user.email for user in self._sdk.users.list()}

    def invitation(self) -> str:
        """The path of the sign-up page, with the organisation's invitation code."""
        with self._explained():
            return str(self._sdk._client_wrapper.httpx_client.request("api/invite", method="GET").json()["invite_url"])

    def projects(self) -> list[Project]:
        with self._explained():
            listed = self._sdk.projects.list(include="id,description,label_config", page_size=100)
            return [Project(project.id, project.description or "", project.label_config or "") for project in listed]

    def create_project(self, **settings: object) -> int:
        with self._explained():
            return int(self._sdk.projects.create(**settings).id)

    def update_project(self, project: int, **settings: object) -> None:
        with self._explained():
            self._sdk.projects.update(project, **settings)

    def _task_page(self, project: int, size: int, after: int) -> Any:
        beyond = {"filter": "filter:tasks:id", "operator": "greater", "type": "Number", "value": after}
        query = {"filters": {"conjunction": "and", "items": [beyond]}, "ordering": ["tasks:id"]}
        fields = "id,data,total_annotations,cancelled_annotations,draft_exists"
        with self._explained():
            return self._sdk.tasks.list(
                project=project, page_size=size, query=json.dumps(query), include=fields
            ).response

    def task_count(self, project: int) -> int:
        return int(self._task_page(project, 1, 0).total)

    def tasks(self, project: int) -> list[StoredTask]:
        """Each page starts after the last id seen. Numbered pages lose tasks when the project changes meanwhile."""
        found: list[StoredTask] = []
        while page := self._task_page(project, _PAGE_SIZE, found[-1].id if found else 0).tasks:
            for task in page:
                touched = bool(task.total_annotations or task.cancelled_annotations or task.draft_exists)
                found.append(StoredTask(task.id, str(task.data.get("item", "")), task.data.get("answers", ""), touched))
        return found

    def import_tasks(self, project: int, data: Sequence[dict[str, Any]]) -> None:
        from label_studio_sdk.core.api_error import ApiError

        size = _IMPORT_BATCH
        with self._explained():
            while data:
                try:
                    self._sdk.projects.import_tasks(project, request=[{"data": entry} for entry in data[:size]])
                    data = data[size:]
                except ApiError as error:
                    if error.status_code != _TOO_LARGE or size == 1:
                        raise
                    size = max(1, min(size, len(data)) // 4)  # A proxy's limit; nothing was stored.

    def delete_unanswered(self, project: int, tasks: Sequence[int]) -> None:
        """The server checks again for answers, so one given since the listing is safe."""
        unanswered = {"filter": "filter:tasks:total_annotations", "operator": "equal", "type": "Number", "value": 0}
        with self._explained():
            for start in range(0, len(tasks), _DELETE_BATCH):
                self._sdk.actions.create(
                    id="delete_tasks",
                    project=project,
                    filters={"conjunction": "and", "items": [unanswered]},
                    selected_items={"all": False, "included": list(tasks[start : start + _DELETE_BATCH])},
                )

    def annotate(self, task: int, result: list[dict[str, Any]]) -> None:
        with self._explained():
            self._sdk.annotations.create(task, result=result, ground_truth=False)

    def export(self, project: int) -> list[dict[str, Any]]:
        """The full JSON export: the one listing that is complete, and has skips and drafts."""
        with self._explained():
            chunks = self._sdk.projects.exports.download_sync(
                project, export_type="JSON", download_all_tasks=True, download_resources=False
            )
            tasks: list[dict[str, Any]] = json.loads(b"".join(chunks))
            return tasks
