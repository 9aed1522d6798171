"""The addresses that the gate adds, all under /qam/, and what it says when it refuses."""

import hmac
import os
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.utils.html import format_html
from tasks.models import Task
from users.functions.common import login

from qam_gate.changes import changes_after
from qam_gate.people import Person, account_of, everyone, is_owner, person_of

_STATUS_PAGE = Path(os.environ["LABEL_STUDIO_QAM_STATUS_PAGE"])
_HERE = Path(__file__).parent


def address(path: str) -> str:
    return f"{settings.FORCE_SCRIPT_NAME or ''}/{path}"


def _notice(title: str, text: str, status: int = 200) -> Any:
    page = (_HERE / "notice.html").read_text(encoding="utf-8")
    return HttpResponse(format_html(page, title=title, text=text, script=address("qam/page.js")), status=status)


def denial(request: Any) -> Any:
    if request.path_info.startswith("/api/"):
        is_signed_in = person_of(request)
        detail = (
            "This is not part of your work."
            if is_signed_in
            else "Only a person's link or the owner's token opens this."
        )
        return JsonResponse({"detail": detail}, status=403 if is_signed_in else 401)
    if person_of(request):
        return _notice(
            "This is not part of your work", format_html('<a href="{}">Back to your pages</a>', address("qam/")), 403
        )
    text = 'Open the link that you were sent, or ask for a new one. The lead <a href="{}">signs in here</a>.'
    return _notice("You are not signed in", format_html(text, address(f"user/login/?next={address('qam/')}")), 403)


def _enter(request: Any) -> Any:
    key = request.GET.get("key", "").encode()
    person = next((person for person in everyone() if hmac.compare_digest(person.key.encode(), key)), None)
    if person is None:
        return _notice("This link does not work", "Check that it was copied whole, or ask for a new one.", 403)
    auth.logout(request)
    login(request, account_of(person), backend="django.contrib.auth.backends.ModelBackend")
    request.session["qam"] = person.session_mark
    return HttpResponseRedirect(address("qam/"))


def _pages_left(project: int | None) -> int:
    return int(Task.objects.filter(project=project or 0, is_labeled=False).count())


def _home(person: Person) -> Any:
    project = person.project()
    pages = address(f"projects/{project}/data/")
    if _pages_left(project):
        return HttpResponseRedirect(f"{pages}?labeling=1")
    tasks = Task.objects.filter(project=project or 0)
    text = '<span id="qam-waiting">Leave this open: if more comes as the others work, it appears by itself.</span>'
    text += ' <a href="{0}">Your finished pages</a>' * tasks.exists()
    # Label Studio leads nobody back to such a page, and a change that is not submitted keeps its item open.
    changed = tasks.filter(drafts__annotation__isnull=False).values_list("id", flat=True).first()
    text += '</p><p>You have changed a finished page. <a href="{0}?task={1}">Open it, and click Update</a>.' * bool(
        changed
    )
    return _notice(f"No new page for you now, {person.name}", format_html(text, pages, changed))


def own_page(request: Any) -> Any:
    """The addresses that the gate adds. None for any other."""
    match request.path_info.strip("/").split("/"):
        case ["qam", "enter"]:
            return _enter(request)
        case ["qam", "page.js"]:
            return HttpResponse((_HERE / "page.js").read_bytes(), content_type="text/javascript; charset=utf-8")
        case ["qam", "changes", after] if after.isdecimal() and is_owner(request):
            return JsonResponse(changes_after(int(after)), safe=False)
        case ["qam", "left"] if person := person_of(request):
            return JsonResponse({"left": _pages_left(person.project())})
        case ["qam"] | [""] | ["projects"] if person := person_of(request):
            return _home(person)
        case ["qam"] if is_owner(request):
            if _STATUS_PAGE.exists():
                return HttpResponse(_STATUS_PAGE.read_bytes())
            return _notice("There is nothing to show yet", "Your page comes after the campaign's first round.")
        case ["qam", *_]:
            return denial(request)
    return None
