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
from qam.annotation.corpora import stored_form
from qam.annotation.intake import addition, needs_arguments, read_intake
from qam.annotation.pages import Page
from qam.annotation.questions import CLAIMS, EVIDENCE
from qam.annotation.team import checked_names
from qam.annotation.workspace import DATABASE_FILE, FORMAT_VERSION, Workspace, create_workspace, writing_lock
from qam.corpus.origins import credit_of
from qam.corpus.schemes import read_scheme, scheme_for, scheme_to_json
from qam.errors import QamError
from qam.files.text import PathLike, read_text
from qam.labels import Scheme
from qam.metrics.agreement.ratings import MAIN, PILOT
from qam.resources import resource

log = logging.getLogger(__name__)

# It covers 99% of the links in QAM dev.
DEFAULT_REACH = 10
MOST_REACH = 30
_ONLY_FOR_ARGUMENTS = (
    "--reach, --claim-guidelines and --evidence-guidelines are for documents that are not annotated. This campaign "
    "only types given evidence, so leave them out."
)


def _unasked(campaign: Campaign) -> list[Page]:
    """The pages of the first question that are not yet in the campaign, in reading order."""
    question = campaign.first_question
    return question.unasked(campaign.corpus, campaign.counted_pages(question.name))


def _size(pages: Sequence[Page]) -> int:
    return sum(len(page.items) for page in pages)


def _deal(campaign: Campaign, pages: list[Page], wanted: int | None, round_name: str, generator: random.Random) -> int:
    """Assign a random `wanted` of the pages' items, rounded up to whole pages. Returns how many were assigned."""
    annotators = sorted(campaign.annotators)
    wanted = _size(pages) if wanted is None else min(wanted, _size(pages))
    if wanted and len(annotators) < 2:
        raise QamError("Fewer than two annotators are left. Bring one in with `qam annotate reassign`.")
    question = campaign.first_question
    pair_of = question.deal(pages, wanted, annotators, campaign.dealt(question), generator) if wanted else {}
    dealt = [(page, annotators if round_name == PILOT else pair_of[page.id]) for page in pages if page.id in pair_of]
    campaign.assign(dealt, round_name)
    return _size([page for page, _ in dealt])


def _guidelines(claims: PathLike | None, evidence: PathLike | None) -> dict[str, str]:
    return {
        question: read_text(Path(path)).strip() for question, path in ((CLAIMS, claims), (EVIDENCE, evidence)) if path
    }


def _store_scheme(workspace: Workspace, scheme: Scheme, guidelines: Mapping[str, str]) -> None:
    workspace.append("schemes", [{"content": json.dumps(scheme_to_json(scheme)), "guidelines": json.dumps(guidelines)}])


def _pages_of_each(campaign: Campaign) -> dict[str, int]:
    return {
        name: sum(name in campaign.raters[page.id] for page in campaign.counted_pages()) for name in campaign.annotators
    }


def init_campaign(
    corpus: PathLike,
    workspace: PathLike,
    *,
    annotators: Sequence[str],
    adjudicator: str,
    scheme: PathLike | None = None,
    seed: int = 0,
    pilot: int | None = None,
    reach: int | None = None,
    claim_guidelines: PathLike | None = None,
    evidence_guidelines: PathLike | None = None,
) -> dict[str, Any]:
    """Give each page to two annotators. Repeated with the same arguments, it changes nothing.

    Documents that are not annotated get two questions: their claims, and then the evidence within `reach` sentences
    of each (default 10). A corpus that has its links gets one: the type of each evidence sentence. With `pilot`, start
    with only that many sentences, each labelled by everyone; `grow_campaign` adds the rest. The guidelines are
    Markdown files, in place of qam's own.

    >>> started = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> started["pages"]["ana"] == started["items"]
    True
    """
    *annotators, adjudicator = checked_names([*annotators, adjudicator])
    if len(annotators) < 2:
        raise QamError("Each sentence needs two annotators. Name at least two, as in --annotators ana,ben.")
    folder, intake, label_scheme = Path(workspace), read_intake(corpus), scheme_for(corpus, scheme)
    guidelines = _guidelines(claim_guidelines, evidence_guidelines)
    if needs_arguments(intake):
        reach = DEFAULT_REACH if reach is None else reach
        if not 0 <= reach <= MOST_REACH:
            raise QamError(f"The reach is {reach}. Give 0 to {MOST_REACH} sentences.")
        guidelines = (
            _guidelines(resource("guidelines", "claims.md"), resource("guidelines", "evidence.md")) | guidelines
        )
        if done := sum(text.argument is not None for split in intake.values() for text in split.texts):
            log.warning("%d document(s) are annotated already. Nobody is asked about them, and they are kept.", done)
    elif guidelines or reach is not None:
        raise QamError(_ONLY_FOR_ARGUMENTS)
    content = stored_form(intake)
    settings = {
        "corpus": hashlib.sha256(content.encode()).hexdigest(),
        "annotators": sorted(annotators),
        "adjudicator": adjudicator,
        "scheme": list(label_scheme.names),
        "seed": seed,
        "pilot": pilot,
        "reach": reach,
    }
    with writing_lock(folder):
        created = not (folder / DATABASE_FILE).exists()
        if created:
            with create_workspace(folder) as new:
                stored = json.dumps(settings | {"credit": credit_of(corpus)})
                new.append("campaign", [{"id": secrets.token_hex(8), "settings": stored}])
                _store_scheme(new, label_scheme, guidelines)
                new.append("corpora", [{"content": content, "format_version": FORMAT_VERSION}])
                roles = {**dict.fromkeys(annotators, ANNOTATOR), adjudicator: ADJUDICATOR}
                new.append("people", ({"name": name, "role": role, "active": True} for name, role in roles.items()))
                campaign = Campaign(new)
                pages = _unasked(campaign)
                if pilot is not None and not 1 <= pilot <= _size(pages):
                    size = _size(pages)
                    raise QamError(f"The corpus has {size} sentences to label, so the pilot must have 1 to {size}.")
                _deal(campaign, pages, pilot, PILOT if pilot else MAIN, random.Random(seed))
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
            }


def grow_campaign(
    workspace: PathLike,
    corpus: PathLike | None = None,
    *,
    up_to: int | None = None,
    scheme: PathLike | None = None,
    claim_guidelines: PathLike | None = None,
    evidence_guidelines: PathLike | None = None,
) -> dict[str, Any]:
    """Assign the sentences that are not yet in the campaign, those of a further `corpus` included.

    `up_to` caps the number of sentences in the campaign's first question. `scheme` brings added labels, and it or the
    two other files bring revised guidelines.

    >>> _ = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva", pilot=5)
    >>> qam.grow_campaign("campaign", up_to=8)["added"]
    3
    """
    with open_campaign(workspace, writing=True) as before, before.workspace.transaction():
        store = before.workspace
        revised = read_scheme(scheme) if scheme else before.scheme
        guidelines = before.guidelines | _guidelines(claim_guidelines, evidence_guidelines)
        if not guidelines.keys() <= before.questions.keys():
            raise QamError(_ONLY_FOR_ARGUMENTS)
        if lost := [name for name in before.scheme.names if name not in revised.names]:
            raise QamError(
                f"{scheme} lacks {', '.join(lost)}, which answers may use. Keep it, or start a new workspace."
            )
        if (revised, guidelines) != (before.scheme, before.guidelines):
            _store_scheme(store, revised, guidelines)
        if corpus is not None:
            content = stored_form(addition(before, corpus))
            if content not in ("{}", store.rows("corpora", "content")[-1][0]):
                store.append("corpora", [{"content": content, "format_version": FORMAT_VERSION}])
        campaign = Campaign(store)
        unassigned = _unasked(campaign)
        asked = _size(campaign.counted_pages(campaign.first_question.name))
        generator = random.Random(f"{campaign.settings['seed']} {asked}")
        added = _deal(campaign, unassigned, None if up_to is None else max(0, up_to - asked), MAIN, generator)
        return {"added": added, "items": _size(campaign.counted_pages()), "unassigned": _size(unassigned) - added}
