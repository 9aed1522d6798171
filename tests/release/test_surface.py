"""A program written against a release keeps working. The surface may grow, and nothing in it may change."""

import json
from pathlib import Path

import pytest

from tests.release import surface

RELEASES = sorted(Path(__file__).with_name("surfaces").glob("*.json"))
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def broken_calls(before, now):
    """What a call that suited the parameters `before` would trip over now."""
    # A parameter that was required may gain a default.
    was_required = {name for name, _, default in before if default is None}
    now = [[name, kind, None if name in was_required else default] for name, kind, default in now]
    positional_before, positional_now = ([p for p in listed if p[1] in BY_POSITION] for listed in (before, now))
    moved = [] if positional_now[: len(positional_before)] == positional_before else ["the order changed"]
    changed = [f"{p[0]} is gone or changed" for p in before if p not in now]
    required = [f"{p[0]} is new and required" for p in now if p not in before and p[2] is None and "VAR" not in p[1]]
    return moved + changed + required


def broken_uses(before, now):
    """The same for one flag or argument of a command."""
    if now is None:
        return ["it is gone"]
    lost_choices = set(before["choices"]) - set(now["choices"]) if now["choices"] else set()
    faults = {
        "it is required now": now["required"] and not before["required"],
        "it takes something else": now["takes"] != before["takes"],
        "it cannot be repeated": before["repeatable"] and not now["repeatable"],
        "choices are gone": lost_choices,
    }
    return [fault for fault, found in faults.items() if found]


@pytest.mark.parametrize(
    ("now", "breaks"),
    [
        (lambda a, b=1, new=2, *, c=3, newer=4: None, False),
        (lambda a=0, b=1, *, c=3: None, False),
        (lambda a, b, *, c=3: None, True),
        (lambda a, new=2, b=1, *, c=3: None, True),
        (lambda a, b=2, *, c=3: None, True),
        (lambda a, b=1, *, renamed=3: None, True),
        (lambda a, b=1, *, c=3, new: None, True),
    ],
)
def test_the_comparison_tells_growth_from_a_break(now, breaks):
    before = surface.parameters(lambda a, b=1, *, c=3: None)
    assert bool(broken_calls(before, surface.parameters(now))) == breaks


def test_python_names_keep_their_arguments_and_fields(released):
    present = surface.python_names()
    assert released["python"].keys() <= present.keys()
    for name, before in released["python"].items():
        now = present[name]
        assert broken_calls(before.get("parameters", []), now.get("parameters", [])) == [], name
        assert now.get("tuple_fields") == before.get("tuple_fields"), f"{name} can no longer be unpacked"
        assert before.get("members", {}).items() <= now.get("members", {}).items(), name
        assert set(before.get("properties", ())) <= set(now.get("properties", ())), name
        for method, parameters in before.get("methods", {}).items():
            assert broken_calls(parameters, now["methods"][method]) == [], f"{name}.{method}"


def test_commands_keep_their_flags_and_arguments(released):
    present = surface.commands()
    assert released["commands"].keys() <= present.keys()
    for command, before in released["commands"].items():
        now = present[command]
        for flag, described in before["flags"].items():
            assert broken_uses(described, now["flags"].get(flag)) == [], f"{command} {flag}"
        assert [flag for flag, new in now["flags"].items() if new["required"] and flag not in before["flags"]] == []
        assert len(now["arguments"]) == len(before["arguments"]), command
        assert not any(map(broken_uses, before["arguments"], now["arguments"])), command


@pytest.mark.parametrize("outputs", surface.OUTPUTS, ids=lambda outputs: outputs.__name__)
def test_json_keeps_its_keys(released, outputs, tmp_path):
    present = surface.json_keys(outputs, tmp_path)
    for command, keys in released["json"][outputs.__name__].items():
        assert set(keys) - set(present[command]) == set(), command


def test_frozen_samples_are_never_rewritten(released):
    for version in {name.partition("/")[0] for name in released["frozen"]}:
        stored = {name: digest for name, digest in released["frozen"].items() if name.startswith(f"{version}/")}
        assert surface.checksums(surface.FROZEN / version) == stored
