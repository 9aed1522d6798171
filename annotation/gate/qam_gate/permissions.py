"""The owner may do anything. Whoever followed a link may do what `_ROUTES` lists, in one project."""

import json
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from data_manager.models import View
from django.db.models import Q
from django.http import JsonResponse
from django.utils.timezone import now
from projects.models import Project
from tasks.models import Annotation, AnnotationDraft, Task, TaskLock

from qam_gate.pages import denial
from qam_gate.people import Person

PUBLIC = {
    *("static/(?P<path>.*)", "static/fonts/roboto/roboto.css", "react-app/(?P<path>.*)", r"favicon\.ico", r"sw\.js"),
    *(r"sw-fallback\.js", "version/", "health/", "user/login/", "logout/?", "api/token/refresh/"),
}


class _Route(NamedTuple):
    """`kept` are the keys that a body may have. Any other could name another task, project or account."""

    methods: str
    # What the number in the address is of.
    model: Any = None
    kept: str = ""


_ANSWER = "result lead_time was_cancelled draft_id unique_id was_postponed"
_ROUTES = {
    "projects/<int:pk>/data/": _Route("GET", Project),
    "api/current-user/whoami": _Route("GET"),
    "api/projects/": _Route("GET"),
    "api/projects/<int:pk>/": _Route("GET", Project),
    "api/projects/<int:pk>/label-stream-history/": _Route("GET", Project),
    "api/dm/project/": _Route("GET"),
    "api/dm/columns/": _Route("GET"),
    "api/dm/views/": _Route("GET POST", kept="data"),
    "api/dm/views/(?P<pk>[^/.]+)/": _Route("GET PATCH DELETE", View, "data"),
    "api/dm/actions/": _Route("POST"),
    "api/tasks/": _Route("GET"),
    "api/tasks/<int:pk>/": _Route("GET", Task),
    "api/tasks/<int:pk>/annotations/": _Route("POST", Task, _ANSWER),
    "api/tasks/<int:pk>/drafts": _Route("POST", Task, _ANSWER),
    "api/tasks/<int:pk>/annotations/<int:annotation_id>/drafts": _Route("POST", Task, _ANSWER),
    "api/annotations/<int:pk>/": _Route("GET PATCH DELETE", Annotation, _ANSWER),
    "api/drafts/<int:pk>/": _Route("PATCH DELETE", AnnotationDraft, _ANSWER),
}
# The page asks for these, and would cover its buttons with an error if they were denied.
_EMPTY = {
    "api/ml/": [],
    "api/dm/actions/": [],
    "api/label_links/": {"count": 0, "results": []},
}
_PATH_TO_PROJECT = {
    Project: "pk",
    View: "project",
    Task: "project",
    Annotation: "task__project",
    AnnotationDraft: "task__project",
}

# Handing a task out and removing one take turns.
_handing_out = threading.Lock()


def route_of(request: Any) -> str:
    """The pattern that the address matched. Unlike the address, it has only one spelling."""
    return str(request.resolver_match.route).strip("^$") if request.resolver_match else ""


def _body(request: Any) -> dict[str, Any]:
    try:
        body = json.loads(request.body)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _set_body(request: Any, body: dict[str, Any]) -> None:
    request._body = json.dumps(body).encode()
    request.META.update(CONTENT_TYPE="application/json", CONTENT_LENGTH=str(len(request._body)))


def _is_within(project: int, request: Any, route: _Route, numbers: dict[str, Any]) -> bool:
    """Whether all that the address names belongs to the project."""
    named = [(route.model, numbers["pk"])] if route.model else []
    named += [(Annotation, numbers["annotation_id"])] if "annotation_id" in numbers else []
    named += [
        (model, number) for key, model in (("project", Project), ("view", View)) for number in request.GET.getlist(key)
    ]
    return all(
        str(number).isascii()
        and str(number).isdecimal()
        and len(str(number)) < 10
        and model.objects.filter(Q(pk=number), Q(**{_PATH_TO_PROJECT[model]: project})).exists()
        for model, number in named
    )


def as_person(person: Person, request: Any, view: Callable[[], Any], numbers: dict[str, Any]) -> Any:
    """A reply, or None to go on to the view."""
    name, project = route_of(request), person.project()
    if request.method == "GET" and name in _EMPTY:
        return JsonResponse(_EMPTY[name], safe=False)
    if request.method == "GET" and name == "api/users/":
        return JsonResponse(
            [{key: getattr(request.user, key) for key in ("id", "email", "first_name", "last_name")}], safe=False
        )
    route = _ROUTES.get(name)
    if not (
        project and route and request.method in route.methods.split() and _is_within(project, request, route, numbers)
    ):
        return denial(request)
    request.GET = request.GET.copy()
    request.GET["project"] = request.GET["ids"] = str(project)
    body = {key: value for key, value in _body(request).items() if key in route.kept.split()}
    _set_body(request, body | ({"project": project} if "data" in body else {}))
    if name == "api/dm/actions/":
        if request.GET.getlist("id") != ["next_task"]:
            return denial(request)
        with _handing_out:
            # A lock from a look by the owner would keep the page from its annotator for a day.
            TaskLock.objects.filter(task__project=project).exclude(user=request.user).delete()
            return view()
    if name == "api/tasks/<int:pk>/":
        with _handing_out:
            for task in Task.objects.filter(pk=numbers["pk"], is_labeled=False, locks=None):
                task.set_lock(request.user)
    return None


def as_owner(request: Any, view: Callable[[], Any]) -> Any:
    """qam's own removals spare a task that somebody has opened or has a draft of."""
    if route_of(request) != "api/dm/actions/" or not (body := _body(request)).get("qam_spare"):
        return None
    with _handing_out:
        chosen = Task.objects.filter(pk__in=body["selectedItems"]["included"], drafts=None)
        body["selectedItems"]["included"] = list(
            chosen.exclude(locks__expire_at__gt=now()).values_list("pk", flat=True)
        )
        _set_body(request, body)
        return view() if body["selectedItems"]["included"] else JsonResponse({"processed_items": 0})
