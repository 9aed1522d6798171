"""Start a campaign, and grow it."""

import hashlib
import json
import logging
import random
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.annotation.campaign import ADJUDICATOR, ANNOTATOR, Campaign, open_campaign
from qam.annotation.checks import CHECK, check_pages
from qam.annotation.corpora import stored_form
from qam.annotation.intake import Intake, addition, read_intake, read_known, set_apart
from qam.annotation.items import EVIDENCE_TYPE
from qam.annotation.pages import Page
from qam.annotation.question import CLAIMS, EVIDENCE
from qam.annotation.renaming import revised_scheme
from qam.annotation.team import checked_names
from qam.annotation.workspace import DATABASE_FILE, FORMAT_VERSION, Workspace, create_workspace, writing_lock
from qam.corpus.document_files import document_to_json
from qam.corpus.origins import credit_of
from qam.corpus.schemes import read_scheme, scheme_for, scheme_to_json
from qam.errors import QamError
from qam.files.text import PathLike, read_text
from qam.labels import Scheme
from qam.metrics.agreement.ratings import MAIN, pilot_name
from qam.resources import resource

log = logging.getLogger(__name__)

# It covers 99% of the links in QAM dev.
DEFAULT_REACH = 10
MOST_REACH = 30
_ONLY_FOR_ARGUMENTS = (
    "--reach, --claim-guidelines and --evidence-guidelines are for documents that are not annotated. This campaign "
    "only types given evidence, so leave them out."
)


def _size(pages: Sequence[Page]) -> int:
    return sum(len(page.items) for page in pages)


def _deal(campaign: Campaign, pages: list[Page], wanted: int | None, round_name: str, generator: random.Random) -> int:
    """Assign a random `wanted` of the pages' items, rounded up to whole pages. Returns how many were assigned."""
    team, question = campaign.team, campaign.first_question
    wanted = _size(pages) if wanted is None else min(wanted, _size(pages))
    if wanted and len(team.annotators) < team.readers:
        raise QamError("Fewer than two annotators are left. Bring one in with `qam annotate reassign`.")
    pair_of = question.deal(pages, wanted, team, campaign.dealt(opened=False), generator) if wanted else {}
    everyone = sorted(team.annotators)
    dealt = [(page, pair_of[page.id] if round_name == MAIN else everyone) for page in pages if page.id in pair_of]
    campaign.assign(dealt, round_name)
    return _size([page for page, _ in dealt])


def _check_pilot(pilot: int | None, pages: Sequence[Page]) -> None:
    if pilot is not None and not pages:
        raise QamError(
            "Every sentence is assigned, so none is left for a pilot. Name a further corpus to take it from."
        )
    if pilot is not None and not 1 <= pilot <= (size := _size(pages)):
        raise QamError(f"The corpus has {size} sentences to label, so the pilot must have 1 to {size}.")


def _guidelines(claims: PathLike | None, evidence: PathLike | None) -> dict[str, str]:
    return {
        question: read_text(Path(path)).strip() for question, path in ((CLAIMS, claims), (EVIDENCE, evidence)) if path
    }


def _store_scheme(workspace: Workspace, scheme: Scheme, guidelines: Mapping[str, str]) -> None:
    row = {"content": scheme_to_json(scheme), "guidelines": guidelines, "former": dict(scheme.former)}
    workspace.append("schemes", [{column: json.dumps(value) for column, value in row.items()}])


def _store_corpus(workspace: Workspace, intake: Intake) -> None:
    content = stored_form(intake.splits)
    if content not in ("{}", *(last for (last,) in workspace.rows("corpora", "content")[-1:])):
        row = {"content": content, "asks": json.dumps(intake.asks), "format_version": FORMAT_VERSION}
        workspace.append("corpora", [row])


def _add_checks(campaign: Campaign, gold: PathLike) -> None:
    pages = check_pages(list(campaign.questions.values()), campaign.known.values())
    if not pages:
        raise QamError(
            f"{gold} has no document that answers what this campaign asks. Checks need annotated documents, whose "
            "claims have stances and whose links have types."
        )
    campaign.assign([(page, ()) for page in pages], CHECK)


def _pages_of_each(campaign: Campaign) -> dict[str, int]:
    return {
        name: sum(name in campaign.raters[page.id] for page in campaign.counted_pages()) for name in campaign.annotators
    }


def init_campaign(
    corpus: PathLike,
    workspace: PathLike,
    *,
    annotators: Sequence[str],
    adjudicator: str | None = None,
    scheme: PathLike | None = None,
    seed: int = 0,
    pilot: int | None = None,
    reach: int | None = None,
    claim_guidelines: PathLike | None = None,
    evidence_guidelines: PathLike | None = None,
    ask: str | None = None,
    checks: PathLike | None = None,
) -> dict[str, Any]:
    """Give each page to two annotators, or to the only one. Repeated with the same arguments, it changes nothing.

    Documents that are not annotated get two questions: their claims, and then the evidence within `reach` sentences
    of each (default 10). Others are asked only for what their labels lack. `ask="claims"` leaves evidence out, and
    `ask="types"` has every type given anew. With `pilot`, start with only that many sentences, each labelled by
    everyone; `grow_campaign` adds the rest. The guidelines are Markdown files, in place of qam's own. `checks` holds
    annotated documents, on whose pages people qualify and are then checked.

    >>> started = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> started["pages"]["ana"] == started["items"]
    True
    """
    names = checked_names([*annotators, *([] if adjudicator is None else [adjudicator])])
    roles = dict(zip(names, [*[ANNOTATOR] * len(annotators), ADJUDICATOR], strict=False))
    if not annotators:
        raise QamError("Name the annotators, as in --annotators ana,ben.")
    if len(annotators) > 1 and adjudicator is None:
        raise QamError("Two annotators may differ, so somebody must decide. Name them with --adjudicator.")
    folder, label_scheme = Path(workspace), scheme_for(corpus, scheme)
    known = read_known(checks, label_scheme) if checks else []
    intake, guidelines = (
        read_intake(corpus, label_scheme, ask, known),
        _guidelines(claim_guidelines, evidence_guidelines),
    )
    if EVIDENCE_TYPE in intake.asks:
        if guidelines or reach is not None:
            raise QamError(_ONLY_FOR_ARGUMENTS)
    elif ask == CLAIMS and (evidence_guidelines or reach is not None):
        raise QamError("--reach and --evidence-guidelines are for evidence, which --ask claims leaves out.")
    else:
        reach = DEFAULT_REACH if reach is None else reach
        if not 0 <= reach <= MOST_REACH:
            raise QamError(f"The reach is {reach}. Give 0 to {MOST_REACH} sentences.")
        on_evidence = None if ask == CLAIMS else resource("guidelines", "evidence.md")
        guidelines = _guidelines(resource("guidelines", "claims.md"), on_evidence) | guidelines
        if done := sum(text.argument is not None for split in intake.splits.values() for text in split.texts):
            log.warning(
                "%d document(s) are annotated already. Their labels are kept, and only what they lack is asked.", done
            )
    known_entries = [document_to_json(document) for document in set_apart(known, intake.splits)]
    settings = {
        "corpus": hashlib.sha256(stored_form(intake.splits).encode()).hexdigest(),
        "annotators": sorted(names[: len(annotators)]),
        "adjudicator": None if adjudicator is None else names[-1],
        "scheme": list(label_scheme.names),
        "seed": seed,
        "pilot": pilot,
        "reach": reach,
        "ask": ask,
        "checks": hashlib.sha256(json.dumps(known_entries).encode()).hexdigest() if checks else None,
    }
    with writing_lock(folder):
        created = not (folder / DATABASE_FILE).exists()
        if created:
            with create_workspace(folder) as new:
                stored = json.dumps(settings | {"credit": credit_of(corpus), "known": known_entries})
                new.append("campaign", [{"id": secrets.token_hex(8), "settings": stored}])
                _store_scheme(new, label_scheme, guidelines)
                _store_corpus(new, intake)
                new.append("people", ({"name": name, "role": role, "active": True} for name, role in roles.items()))
                campaign = Campaign(new)
                pages = campaign.unasked()
                _check_pilot(pilot, pages)
                _deal(campaign, pages, pilot, pilot_name(1) if pilot else MAIN, random.Random(seed))
                if checks:
                    _add_checks(campaign, checks)
        with open_campaign(folder) as campaign:
            if differing := [key for key in settings if settings[key] != campaign.settings.get(key)]:
                raise QamError(
                    f"{folder} already holds a campaign with another {' and '.join(differing)} setting. Add sentences "
                    "with `qam annotate grow`, change people with `qam annotate reassign`, or choose another -w."
                )
            return {
                "created": created,
                "items": _size(campaign.counted_pages()),
                "questions": list(campaign.questions),
                "pages": _pages_of_each(campaign),
                "checks": len(campaign.checks.pages),
            }


def grow_campaign(
    workspace: PathLike,
    corpus: PathLike | None = None,
    *,
    up_to: int | None = None,
    scheme: PathLike | None = None,
    claim_guidelines: PathLike | None = None,
    evidence_guidelines: PathLike | None = None,
    rename: Mapping[str, str] | None = None,
    pilot: int | None = None,
) -> dict[str, Any]:
    """Assign the sentences that are not yet in the campaign, those of a further `corpus` included.

    `up_to` caps the number of sentences in the campaign's first question. `scheme` brings added labels, and it or the
    two other files bring revised guidelines. `rename` maps labels to new names, or to labels that they are merged
    into. With `pilot`, only that many sentences are assigned, to everyone, as a further pilot.

    >>> _ = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva", pilot=5)
    >>> qam.grow_campaign("campaign", up_to=8)["added"]
    3
    """
    if pilot is not None and up_to is not None:
        raise QamError("A pilot has its own size. Give --pilot or --up-to, not both.")
    with open_campaign(workspace, writing=True) as before, before.workspace.transaction():
        store = before.workspace
        revised = revised_scheme(before.scheme, read_scheme(scheme) if scheme else None, rename or {})
        guidelines = before.guidelines | _guidelines(claim_guidelines, evidence_guidelines)
        if unused := guidelines.keys() - before.guidelines.keys():
            raise QamError(f"This campaign does not ask for {min(unused)}, so it takes no guidelines on that.")
        if (revised, guidelines) != (before.scheme, before.guidelines):
            _store_scheme(store, revised, guidelines)
        if corpus is not None:
            _store_corpus(store, addition(Campaign(store), corpus, revised))
        campaign = Campaign(store)
        unassigned = campaign.unasked()
        _check_pilot(pilot, unassigned)
        asked = _size([page for page in campaign.counted_pages() if not page.claim_item])
        generator = random.Random(f"{campaign.settings['seed']} {asked}")
        if pilot:
            added = _deal(campaign, unassigned, pilot, pilot_name(len(campaign.pilots) + 1), generator)
        else:
            added = _deal(campaign, unassigned, None if up_to is None else max(0, up_to - asked), MAIN, generator)
        return {"added": added, "items": _size(campaign.counted_pages()), "unassigned": _size(unassigned) - added}
