"""Who is asking: the owner, someone who followed a link, or neither."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from projects.models import Project
from rest_framework.authtoken.models import Token
from tasks.models import AnnotationDraft
from users.models import User

_OWNER = os.environ["LABEL_STUDIO_USERNAME"]
_LINKS_FILE = Path(settings.BASE_DATA_DIR) / "links.json"


class Person(NamedTuple):
    name: str
    key: str
    marker: str

    @property
    def session_mark(self) -> str:
        """A session cookie can be read, and ends with its link."""
        return hashlib.sha256(self.key.encode()).hexdigest()

    def project(self) -> int | None:
        marked = Project.objects.filter(Q(description__contains=self.marker) | Q(label_config__contains=self.marker))
        return min(marked.values_list("id", flat=True), default=None)


def everyone() -> list[Person]:
    stored = json.loads(_LINKS_FILE.read_text(encoding="utf-8"))["people"] if _LINKS_FILE.exists() else {}
    return [Person(name, **entry) for name, entry in stored.items()]


def person_of(request: Any) -> Person | None:
    if "Authorization" in request.headers or not request.user.is_authenticated:
        return None
    return next((person for person in everyone() if person.session_mark == request.session.get("qam")), None)


def is_owner(request: Any) -> bool:
    """The API reads a legacy token only inside the view, and then goes by that, whoever is signed in."""
    kind, _, key = request.headers.get("Authorization", "").partition(" ")
    if kind.lower() == "token":
        return bool(Token.objects.filter(key=key, user__email=_OWNER).exists())
    is_by_link = "qam" in request.session and not getattr(request, "is_jwt", False)
    return request.user.is_authenticated and request.user.email == _OWNER and not is_by_link


def account_of(person: Person) -> Any:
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
