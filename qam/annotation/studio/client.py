"""The few calls that qam makes through label-studio-sdk, with errors that a person can act on."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import httpx

from qam.annotation.studio.address import clean_token
from qam.errors import QamError
from qam.network import cause_of, client_for

_VERSION_PATH = "/api/version/"
# Every reply of a server that `serve` runs has it.
_GATE_HEADER = "Qam-Gate"
_TIMEOUT_SECONDS = 900
_IMPORT_BATCH = 5000
_PAGE_SIZE = 2000
_DELETE_BATCH = 500
_TOO_LARGE = 413
_TRY_AGAIN = "Nothing is lost: run this command again."


class Project(NamedTuple):
    id: int
    description: str
    label_config: str
    skip_queue: str


class StoredTask(NamedTuple):
    id: int
    item: str
    shown: str
    touched: bool
    data: dict[str, Any]


def _stored(task: Any) -> StoredTask:
    touched = bool(task.total_annotations or task.cancelled_annotations or task.draft_exists)
    return StoredTask(task.id, str(task.data.get("item", "")), task.data.get("answers", ""), touched, task.data)


def _of_pages(pages: Iterable[str]) -> list[dict[str, object]]:
    return [
        {"filter": "filter:tasks:data.item", "operator": "equal", "type": "String", "value": page} for page in pages
    ]


class Client:
    def __init__(self, url: str, token: str) -> None:
        from label_studio_sdk import LabelStudio  # Slow to import.

        self.url = url
        self._token = clean_token(token)
        with self._explained():
            # The SDK refreshes a personal access token through this client too.
            http = client_for(url, timeout=_TIMEOUT_SECONDS)
            root = self._greet(http)
            # No retries: the SDK would repeat a timed-out import that the server has in fact stored.
            self._sdk: Any = LabelStudio(
                base_url=root, api_key=self._token, max_retries=0, timeout=_TIMEOUT_SECONDS, httpx_client=http
            )
            self._sdk.users.whoami(request_options={"timeout_in_seconds": 30})

    def _greet(self, http: httpx.Client) -> str:
        """Refuse a paid edition, and return where the API is. This needs no token."""
        reply = http.get(self.url + _VERSION_PATH, timeout=30)
        self.has_gate = _GATE_HEADER in reply.headers
        with suppress(ValueError, AttributeError):
            if reply.json().get("edition", "Community") != "Community":
                raise self._paid_edition("Nothing was sent.")
        # A redirect, as from http to https, would turn each POST into a GET. The token goes to no other host.
        has_moved = reply.history and reply.url.path.endswith(_VERSION_PATH)
        if has_moved and reply.url.host == httpx.URL(self.url).host:
            return str(reply.url).rpartition(_VERSION_PATH)[0]
        return self.url

    def _paid_edition(self, outcome: str) -> QamError:
        return QamError(
            f"{self.url} is Label Studio Enterprise or another paid edition, which imports through a queue. qam "
            f"supports only the Community edition. {outcome} Use `qam annotate serve`, or --sheets; "
            "`pull --export FILE` reads what a project there holds already."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The SDK's own messages are never passed on whole, since they can include request headers."""
        from label_studio_sdk.core.api_error import ApiError

        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise QamError(
                f"Label Studio at {self.url} does not answer ({cause_of(error)}). Check the address, or start it "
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

    def _request(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """A call that the SDK lacks, or makes slowly: it walks through each value of a body several times."""
        from label_studio_sdk.core.api_error import ApiError

        content, headers = None if body is None else json.dumps(body).encode(), {"content-type": "application/json"}
        http = self._sdk._client_wrapper.httpx_client
        reply = http.request(path, method=method, content=content, headers=headers, params=query)
        if not reply.is_success:
            is_json = "json" in reply.headers.get("content-type", "")
            raise ApiError(status_code=reply.status_code, body=reply.json() if is_json else None)
        return reply.json()

    def accounts(self) -> dict[int, str]:
        with self._explained():
            return {user.id: user.email for user in self._sdk.users.list()}

    def changes(self, after: int) -> list[tuple[int, str]]:
        """The project and the page of each answer that has changed, from that number on.

        Only a server with the gate tells. It waits a second for one.
        """
        with self._explained():
            return [(project, page) for project, page in self._request("GET", f"qam/changes/{after}/")]

    def projects(self) -> list[Project]:
        with self._explained():
            listed = self._sdk.projects.list(include="id,description,label_config,skip_queue", page_size=100)
            return [
                Project(project.id, project.description or "", project.label_config or "", project.skip_queue)
                for project in listed
            ]

    def create_project(self, **settings: object) -> int:
        with self._explained():
            return int(self._sdk.projects.create(**settings).id)

    def update_project(self, project: int, **settings: object) -> None:
        with self._explained():
            self._sdk.projects.update(project, **settings)

    def tabs(self, project: int) -> dict[int, dict[str, Any]]:
        """The settings of each tab of the project's task list."""
        with self._explained():
            return {view.id: view.data or {} for view in self._sdk.views.list(project=project)}

    def save_tab(self, project: int, tab: int | None, settings: dict[str, Any]) -> None:
        with self._explained():
            if tab is None:
                self._sdk.views.create(project=project, data=settings)
            else:
                # The server keeps these apart from the settings, and leaves them alone unless they are sent.
                rest = {key: value for key, value in settings.items() if key not in ("filters", "ordering")}
                self._sdk.views.update(tab, project=project, data=rest)

    def _task_page(self, project: int, size: int, conjunction: str, filters: Sequence[dict[str, object]]) -> Any:
        query = {"filters": {"conjunction": conjunction, "items": filters}, "ordering": ["tasks:id"]}
        fields = "id,data,total_annotations,cancelled_annotations,draft_exists"
        with self._explained():
            return self._sdk.tasks.list(
                project=project, page_size=size, query=json.dumps(query), include=fields
            ).response

    def task_count(self, project: int, pages: Collection[str] | None = None) -> int:
        return int(self._task_page(project, 1, "or", _of_pages(pages or ())).total)

    def tasks(self, project: int, pages: Collection[str] | None = None) -> list[StoredTask]:
        """All, or those for a few `pages`."""
        if pages is not None:
            return list(map(_stored, self._task_page(project, _PAGE_SIZE, "or", _of_pages(pages)).tasks))
        # Each batch starts after the last id seen. Numbered ones lose tasks when the project changes meanwhile.
        found: list[StoredTask] = []
        beyond = {"filter": "filter:tasks:id", "operator": "greater", "type": "Number"}
        while batch := self._task_page(
            project, _PAGE_SIZE, "and", [{**beyond, "value": found[-1].id if found else 0}]
        ).tasks:
            found += map(_stored, batch)
        return found

    def import_tasks(self, project: int, data: Sequence[dict[str, Any]]) -> None:
        from label_studio_sdk.core.api_error import ApiError

        size = _IMPORT_BATCH
        with self._explained():
            while data:
                try:
                    batch = [{"data": entry} for entry in data[:size]]
                    if self._request("POST", f"api/projects/{project}/import", batch).get("task_count") is None:
                        raise self._paid_edition(f"One batch waits in the queue of project {project}.")
                    data = data[size:]
                except ApiError as error:
                    if error.status_code != _TOO_LARGE or size == 1:
                        raise
                    size = max(1, min(size, len(data)) // 4)  # A proxy's limit; nothing was stored.

    def update_task(self, task: int, data: dict[str, Any]) -> None:
        """Its answers and drafts stay."""
        with self._explained():
            self._sdk.tasks.update(task, data=data)

    def delete_unanswered(self, project: int, tasks: Sequence[int]) -> int:
        """The server checks again for answers, and the gate spares a task that is open. Returns how many went."""
        unanswered = {"filter": "filter:tasks:total_annotations", "operator": "equal", "type": "Number", "value": 0}
        deleted = 0
        with self._explained():
            for start in range(0, len(tasks), _DELETE_BATCH):
                chosen = {"all": False, "included": list(tasks[start : start + _DELETE_BATCH])}
                body = {
                    "filters": {"conjunction": "and", "items": [unanswered]},
                    "selectedItems": chosen,
                    "qam_spare": True,
                }
                deleted += self._request("POST", "api/dm/actions", body, id="delete_tasks", project=project)[
                    "processed_items"
                ]
        return deleted

    def annotate(self, task: int, result: list[dict[str, Any]]) -> None:
        with self._explained():
            self._sdk.annotations.create(task, result=result, ground_truth=False)

    def export(self, project: int, tasks: Sequence[int] | None = None) -> list[dict[str, Any]]:
        """The JSON export, of all tasks or of a few: the one listing that is complete, and has skips and drafts."""
        options = {"exportType": "JSON", "download_all_tasks": True, "download_resources": False, "ids[]": tasks}
        with self._explained():
            return [] if tasks == [] else list(self._request("GET", f"api/projects/{project}/export", **options))
