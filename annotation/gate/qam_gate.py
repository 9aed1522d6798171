"""Keeps each person to their own project. It is Django middleware, and runs in Label Studio's environment.

The owner may do anything. Whoever followed a link may do what `_ROUTES` lists, in one project. All else is denied.
"""

import hashlib
import hmac
import json
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from data_manager.models import View
from django.conf import settings
from django.contrib import auth
from django.db import transaction
from django.db.models import Q
from django.db.models.signals import post_delete, post_save
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.utils.html import format_html
from django.utils.timezone import now
from projects.models import Project
from rest_framework.authtoken.models import Token
from tasks.models import Annotation, AnnotationDraft, Task, TaskLock
from users.functions.common import login
from users.models import User

_OWNER = os.environ["LABEL_STUDIO_USERNAME"]
_LINKS_FILE = Path(settings.BASE_DATA_DIR) / "links.json"
_STATUS_PAGE = Path(os.environ["LABEL_STUDIO_QAM_STATUS_PAGE"])
_HERE = Path(__file__).parent

_PUBLIC = {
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
# The project and the page of each answer that has changed since the server started.
_changes: list[tuple[int, str]] = []
_changed = threading.Condition()


class _Person(NamedTuple):
    name: str
    key: str
    marker: str

    @property
    def session_mark(self) -> str:
        """A session cookie can be read, and ends with its link."""
        return hashlib.sha256(self.key.encode()).hexdigest()

    def project(self) -> int | None:
        marked = Project.objects.filter(Q(description__contains=self.marker) | Q(label_config__contains=self.marker))
        return marked.order_by("id").values_list("id", flat=True).first()


def _people() -> list[_Person]:
    stored = json.loads(_LINKS_FILE.read_text(encoding="utf-8"))["people"] if _LINKS_FILE.exists() else {}
    return [_Person(name, **entry) for name, entry in stored.items()]


def _person_of(request: Any) -> _Person | None:
    if "Authorization" in request.headers or not request.user.is_authenticated:
        return None
    return next((person for person in _people() if person.session_mark == request.session.get("qam")), None)


def _is_owner(request: Any) -> bool:
    """The API reads a legacy token only inside the view, and then goes by that, whoever is signed in."""
    kind, _, key = request.headers.get("Authorization", "").partition(" ")
    if kind.lower() == "token":
        return bool(Token.objects.filter(key=key, user__email=_OWNER).exists())
    is_by_link = "qam" in request.session and not getattr(request, "is_jwt", False)
    return request.user.is_authenticated and request.user.email == _OWNER and not is_by_link


def _note_change(sender: Any, instance: Any, **_: object) -> None:
    """A draft is news only where it would change a submitted answer."""
    if sender is Annotation or instance.annotation_id:
        change = Task.objects.filter(pk=instance.task_id).values_list("project_id", "data__item").first()

        def tell() -> None:
            with _changed:
                _changes.extend([change] if change else [])
                _changed.notify_all()

        transaction.on_commit(tell)


for _signal in (post_save, post_delete):
    for _model in (Annotation, AnnotationDraft):
        _signal.connect(_note_change, sender=_model)


def _route(request: Any) -> str:
    """The pattern that the address matched. Unlike the address, it has only one spelling."""
    return str(request.resolver_match.route).strip("^$") if request.resolver_match else ""


def _address(path: str) -> str:
    return f"{settings.FORCE_SCRIPT_NAME or ''}/{path}"


def _notice(title: str, text: str, status: int = 200) -> Any:
    page = (_HERE / "notice.html").read_text(encoding="utf-8")
    return HttpResponse(format_html(page, title=title, text=text, script=_address("qam/page.js")), status=status)


def _denial(request: Any) -> Any:
    if request.path_info.startswith("/api/"):
        is_signed_in = _person_of(request)
        detail = (
            "This is not part of your work."
            if is_signed_in
            else "Only a person's link or the owner's token opens this."
        )
        return JsonResponse({"detail": detail}, status=403 if is_signed_in else 401)
    if _person_of(request):
        return _notice(
            "This is not part of your work", format_html('<a href="{}">Back to your pages</a>', _address("qam/")), 403
        )
    text = 'Open the link that you were sent, or ask for a new one. The lead <a href="{}">signs in here</a>.'
    return _notice("You are not signed in", format_html(text, _address(f"user/login/?next={_address('qam/')}")), 403)


def _account_of(person: _Person) -> Any:
    """Someone who is named by an address may have had an account before there were links."""
    owner = User.objects.get(email=_OWNER)
    email = person.name if "@" in person.name else f"{person.marker[-8:]}@qam.localhost"
    with transaction.atomic():
        user = User.objects.filter(email__iexact=email).first()
        if user is None:
            user = User.objects.create_user(
                email, first_name=person.name, active_organization=owner.active_organization
            )
            owner.active_organization.add_user(user)
            # Each account sees only its own drafts, and those from before are this person's.
            AnnotationDraft.objects.filter(task__project=person.project() or 0).update(user=user)
    return user


def _enter(request: Any) -> Any:
    key = request.GET.get("key", "").encode()
    person = next((person for person in _people() if hmac.compare_digest(person.key.encode(), key)), None)
    if person is None:
        return _notice("This link does not work", "Check that it was copied whole, or ask for a new one.", 403)
    auth.logout(request)
    login(request, _account_of(person), backend="django.contrib.auth.backends.ModelBackend")
    request.session["qam"] = person.session_mark
    return HttpResponseRedirect(_address("qam/"))


def _pages_left(project: int | None) -> int:
    return int(Task.objects.filter(project=project or 0, is_labeled=False).count())


def _home(person: _Person) -> Any:
    project = person.project()
    if _pages_left(project):
        return HttpResponseRedirect(_address(f"projects/{project}/data/?labeling=1"))
    text = '<span id="qam-waiting">Leave this open: if more comes as the others work, it appears by itself.</span>'
    if project and Task.objects.filter(project=project).exists():
        text += ' <a href="{}">Your finished pages</a>'
    return _notice(
        f"Nothing is left for you now, {person.name}", format_html(text, _address(f"projects/{project}/data/"))
    )


def _own_page(request: Any) -> Any:
    """The addresses that the gate adds. None for any other."""
    match request.path_info.strip("/").split("/"):
        case ["qam", "enter"]:
            return _enter(request)
        case ["qam", "page.js"]:
            return HttpResponse((_HERE / "page.js").read_bytes(), content_type="text/javascript; charset=utf-8")
        case ["qam", "changes", after] if after.isdecimal() and _is_owner(request):
            with _changed:
                _changed.wait_for(lambda: len(_changes) > int(after), timeout=1)
                return JsonResponse(_changes[int(after) :], safe=False)
        case ["qam", "left"] if person := _person_of(request):
            return JsonResponse({"left": _pages_left(person.project())})
        case ["qam"] | [""] | ["projects"] if person := _person_of(request):
            return _home(person)
        case ["qam"] if _is_owner(request) and _STATUS_PAGE.exists():
            return HttpResponse(_STATUS_PAGE.read_bytes())
        case ["qam", *_]:
            return _denial(request)
    return None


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


def _as_person(person: _Person, request: Any, view: Callable[[], Any], numbers: dict[str, Any]) -> Any:
    """A reply, or None to go on to the view."""
    name, project = _route(request), person.project()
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
        return _denial(request)
    request.GET = request.GET.copy()
    request.GET["project"] = request.GET["ids"] = str(project)
    body = {key: value for key, value in _body(request).items() if key in route.kept.split()}
    _set_body(request, body | ({"project": project} if "data" in body else {}))
    if name == "api/dm/actions/":
        if request.GET.getlist("id") != ["next_task"]:
            return _denial(request)
        with _handing_out:
            # A lock from a look by the owner would keep the page from its annotator for a day.
            TaskLock.objects.filter(task__project=project).exclude(user=request.user).delete()
            return view()
    if name == "api/tasks/<int:pk>/":
        with _handing_out:
            for task in Task.objects.filter(pk=numbers["pk"], is_labeled=False, locks=None):
                task.set_lock(request.user)
    return None


def _as_owner(request: Any, view: Callable[[], Any]) -> Any:
    """qam's own removals spare a task that somebody has opened or has a draft of."""
    if _route(request) != "api/dm/actions/" or not (body := _body(request)).get("qam_spare"):
        return None
    with _handing_out:
        chosen = Task.objects.filter(pk__in=body["selectedItems"]["included"], drafts=None)
        body["selectedItems"]["included"] = list(
            chosen.exclude(locks__expire_at__gt=now()).values_list("pk", flat=True)
        )
        _set_body(request, body)
        return view() if body["selectedItems"]["included"] else JsonResponse({"processed_items": 0})


class Gate:
    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        self._get_response = get_response

    def __call__(self, request: Any) -> Any:
        response = _own_page(request) or self._get_response(request)
        response["Qam-Gate"] = "1"
        if _route(request) == "projects/<int:pk>/data/" and response.status_code == 200 and "qam" in request.session:
            script = format_html('<script src="{}"></script></head>', _address("qam/page.js"))
            response.content = response.content.replace(b"</head>", script.encode(), 1)
        return response

    def process_view(self, request: Any, view: Callable[..., Any], arguments: Any, numbers: dict[str, Any]) -> Any:
        def call() -> Any:
            return view(request, *arguments, **numbers)

        if _route(request) in _PUBLIC:
            return None
        if _is_owner(request):
            return _as_owner(request, call)
        person = _person_of(request)
        return _as_person(person, request, call, numbers) if person else _denial(request)
