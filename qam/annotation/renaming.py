"""Rename or merge a campaign's labels. No stored answer changes: the scheme remembers each former name."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from qam.corpus.schemes import parse_scheme, scheme_to_json
from qam.errors import QamError
from qam.labels import Label, Scheme, fold


def _renamed_in_place(scheme: Scheme, new_names: Mapping[str, str]) -> Scheme:
    """A label that another is merged into keeps its own description and key."""
    labels: dict[str, Label] = {}
    for label in scheme.labels:
        name = new_names.get(label.name, label.name)
        if fold(name) not in labels or label.name not in new_names:
            labels[fold(name)] = replace(label, name=name)
    return parse_scheme(scheme_to_json(replace(scheme, labels=tuple(labels.values()))), Path("--rename"))


def revised_scheme(present: Scheme, offered: Scheme | None, rename: Mapping[str, str]) -> Scheme:
    """The `offered` scheme, or else the present one with its new names. A renaming that was made before is harmless."""
    new_names = {}
    for old, typed in rename.items():
        if (name := present.find(old)) is None:
            raise QamError(present.complaint(old))
        if fold(old) != fold(name) and present.find(typed) != name:
            raise QamError(f"{old!r} is now called {name!r}. Rename that.")
        new_names[name] = " ".join(typed.split())
    revised = offered or _renamed_in_place(present, new_names)
    former = {}
    for old, name in (*present.former, *((name, name) for name in present.names)):
        if (new := revised.find(new_names.get(name, name))) is None:
            raise QamError(
                f"The new scheme lacks {new_names.get(name, name)}, which answers may use. Keep it, or say which label "
                f"takes its place, with --rename '{name}=NEW'."
            )
        if revised.find(old) not in (None, new):
            raise QamError(f"{old!r} cannot name another label: sheets and tasks may still have it for {new!r}.")
        if old != new:
            former[old] = new
    return replace(revised, former=tuple(former.items()))
