"""Django middleware that denies whatever is not allowed."""

from collections.abc import Callable
from typing import Any

from django.utils.html import format_html

from qam_gate.pages import address, denial, own_page
from qam_gate.people import is_owner, person_of
from qam_gate.permissions import PUBLIC, as_owner, as_person, route_of


class Gate:
    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        self._get_response = get_response

    def __call__(self, request: Any) -> Any:
        response = own_page(request) or self._get_response(request)
        response["Qam-Gate"] = "1"
        if route_of(request) == "projects/<int:pk>/data/" and response.status_code == 200 and "qam" in request.session:
            script = format_html('<script src="{}"></script></head>', address("qam/page.js"))
            response.content = response.content.replace(b"</head>", script.encode(), 1)
        return response

    def process_view(self, request: Any, view: Callable[..., Any], arguments: Any, numbers: dict[str, Any]) -> Any:
        def call() -> Any:
            return view(request, *arguments, **numbers)

        if route_of(request) in PUBLIC:
            return None
        if is_owner(request):
            return as_owner(request, call)
        person = person_of(request)
        return as_person(person, request, call, numbers) if person else denial(request)
