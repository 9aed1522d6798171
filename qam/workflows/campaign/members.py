"""Which model a name in a campaign stands for.

The workspace, which people pass on, says what the model is. Where it is, a server's address or a run's folder, is
noted on this machine alone. So nobody's workspace can direct a colleague's texts, or her key, to a server.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from qam.annotation.campaign import Campaign
from qam.annotation.model_pages import record_model, settings_of
from qam.corpus.document_files import document_to_json, parse_document
from qam.errors import ModelUnavailable, QamError
from qam.files.atomic import write_json
from qam.files.text import read_json
from qam.labels import Scheme, fold
from qam.models.base.names import is_run, shipped_as
from qam.models.base.predictor import Predictor
from qam.models.llm.predictor import LanguagePredictor
from qam.models.llm.settings import Model, language_model
from qam.models.predictors import open_predictor
from qam.version import __version__


class Member(NamedTuple):
    """`settings` go into the workspace, and `whereabouts` do not."""

    name: str
    predictor: Predictor
    settings: dict[str, Any]
    whereabouts: dict[str, Any]


def usual_name(model: Model) -> str:
    return str(language_model(model) or Path(str(model)).resolve().name)


def open_member(model: Model, name: str | None, scheme: Scheme, device: str | None = None) -> Member:
    predictor, name = open_predictor(model, scheme=scheme, device=device), " ".join((name or usual_name(model)).split())
    if isinstance(predictor, LanguagePredictor):
        examples = list(map(document_to_json, predictor.examples))
        settings = {"kind": "llm", "model": str(predictor.model), "examples": examples}
        return Member(name, predictor, settings, {"url": predictor.model.url, "parallel": predictor.model.parallel})
    is_shipped = shipped_as(model) is not None
    settings = {
        "kind": "shipped" if is_shipped else "run",
        "model": usual_name(model),
        "weights": predictor.fingerprint,
    }
    whereabouts = {} if is_shipped else {"folder": str(Path(str(model)).resolve())}
    return Member(name, predictor, settings | {"qam_version": __version__}, whereabouts | {"device": device})


def _note_file(campaign: Campaign, name: str) -> Path:
    return user_data_path("qam") / "models" / f"{hashlib.sha256(f'{campaign.id} {name}'.encode()).hexdigest()}.json"


def _identity(settings: Mapping[str, Any]) -> tuple[object, ...]:
    return settings.get("weights") or settings["model"], settings.get("examples")


def enrol(campaign: Campaign, member: Member, role: str) -> Member:
    """Add the model, or note anew where it is. One name never stands for two models."""
    name = next((its for its in campaign.roles | campaign.models if fold(its) == fold(member.name)), member.name)
    if not name or name in campaign.roles:
        raise QamError(f"{name!r} cannot name a model in this campaign. Choose another with --name.")
    if name not in campaign.models:
        campaign.workspace.append("people", [{"name": name, "role": role, "active": True}])
    else:
        known = settings_of(campaign, name)
        if isinstance(member.predictor, LanguagePredictor) and not member.settings["examples"]:
            member = _with_examples(member, known, campaign)
        if _identity(known) != _identity(member.settings) and (
            campaign.model_labels[name] or name == campaign.second_reader
        ):
            raise QamError(
                f"In this campaign, {name} stands for another model, other weights or other examples. Give this one a "
                "name of its own with --name."
            )
    record_model(campaign, name, member.settings, None)
    write_json(_note_file(campaign, name), member.whereabouts)
    return member._replace(name=name)


def _with_examples(member: Member, settings: Mapping[str, Any], campaign: Campaign) -> Member:
    """Those that the workspace has for it, so that their corpus is needed only once."""
    if not isinstance(member.predictor, LanguagePredictor) or not (stored := settings.get("examples")):
        return member
    examples = [parse_document(entry, campaign.scheme, str(campaign.workspace.folder)) for entry in stored]
    predictor = LanguagePredictor(member.predictor.model, campaign.scheme, examples)
    return member._replace(predictor=predictor, settings=member.settings | {"examples": stored})


def reopen_member(campaign: Campaign, name: str) -> Member:
    settings, note = settings_of(campaign, name), _note_file(campaign, name)
    whereabouts = read_json(note) if note.is_file() else {}
    if named := language_model(settings["model"]):
        return _with_examples(open_member(replace(named, **whereabouts), name, campaign.scheme), settings, campaign)
    model = settings["model"] if settings["kind"] == "shipped" else whereabouts.get("folder", "")
    if settings["kind"] == "run" and not is_run(model):
        raise ModelUnavailable(f"The run {name} has moved. Say where it is: qam annotate model FOLDER --name {name}")
    member = open_member(model, name, campaign.scheme, whereabouts.get("device"))
    if settings["kind"] == "run" and _identity(member.settings) != _identity(settings):
        raise ModelUnavailable(f"{model} has been trained again since it joined the campaign. Restore it from a copy.")
    return member
