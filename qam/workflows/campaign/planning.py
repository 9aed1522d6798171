"""Start a campaign, and grow it."""

import hashlib
import json
import logging
import random
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.checks import CHECK, check_pages
from qam.annotation.corpora import stored_form
from qam.annotation.dealing import deal, richest, size
from qam.annotation.intake import Intake, addition, read_intake, read_known, set_apart
from qam.annotation.items import EVIDENCE_TYPE
from qam.annotation.pages import Page
from qam.annotation.question import CLAIMS, DEFAULT_REACH, EVIDENCE
from qam.annotation.renaming import revised_scheme
from qam.annotation.stored import ADJUDICATOR, ANNOTATOR, SECOND_READER
from qam.annotation.team import checked_names
from qam.annotation.workspace import DATABASE_FILE, FORMAT_VERSION, Workspace, create_workspace, writing_lock
from qam.corpus.document_files import document_to_json
from qam.corpus.origins import credit_of
from qam.corpus.schemes import read_scheme, scheme_for, scheme_to_json
from qam.errors import QamError
from qam.files.text import PathLike, read_text
from qam.labels import Layer, Scheme
from qam.metrics.agreement.ratings import MAIN, pilot_name
from qam.models.llm.settings import Model
from qam.models.predictors import open_predictor, report_account
from qam.resources import resource
from qam.schema import Key
from qam.workflows.campaign.members import Member, enrol, open_member, usual_name

log = logging.getLogger(__name__)

MOST_REACH = 30
DEFAULT_OVERLAP = 0.15
_ONLY_FOR_ARGUMENTS = (
    "--reach, --claim-guidelines and --evidence-guidelines are for documents that are not annotated. This campaign "
    "only types given evidence, so leave them out."
)


def _check_pilot(pilot: int | None, pages: Sequence[Page]) -> None:
    if pilot is not None and not pages:
        raise QamError(
            "Every sentence is assigned, so none is left for a pilot. Name a further corpus to take it from."
        )
    if pilot is not None and not 1 <= pilot <= (items := size(pages)):
        raise QamError(f"The corpus has {items} sentences to label, so the pilot must have 1 to {items}.")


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


def _checked_overlap(overlap: float | None, second_reader: Model | None, annotators: int) -> float | None:
    if second_reader is None and overlap is not None:
        raise QamError("--overlap is the share that two people read beside a model. Add --second-reader MODEL.")
    overlap = DEFAULT_OVERLAP if second_reader and overlap is None else overlap
    if overlap is not None and not 0 <= overlap <= 1:
        raise QamError(f"The overlap is {overlap}. Give a share from 0 to 1, such as {DEFAULT_OVERLAP}.")
    if overlap and annotators < 2:
        raise QamError("The overlap takes two annotators. Name another, or give --overlap 0, and have no kappa.")
    return overlap


def _check_labels(campaign: Campaign, member: Member) -> None:
    """A model that must hand every page of a question to a second person would save nothing, and that in silence."""
    for question in campaign.questions.values():
        if lack := member.predictor.why_unable(question.marks, on_evidence=question.which == Layer.TYPE):
            raise QamError(
                f"{member.name} cannot be the second reader. {lack} Adapt it to a pilot's result with `qam train "
                "extractor --from`, or name a language model."
            )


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
    second_reader: Model | None = None,
    overlap: float | None = None,
) -> dict[str, Any]:
    """Give each page to two annotators, or to the only one. Repeated with the same arguments, it changes nothing.

    Documents that are not annotated get two questions: their claims, and then the evidence within `reach` sentences
    of each (default 10). Others are asked only for what their labels lack. `ask="claims"` leaves evidence out, and
    `ask="types"` has every type given anew. With `pilot`, start with only that many sentences, each labelled by
    everyone; `grow_campaign` adds the rest. The guidelines are Markdown files, in place of qam's own. `checks` holds
    annotated documents, on whose pages people qualify and are then checked. With a `second_reader`, a page goes to one
    annotator and that model, but for a random share of the documents, the `overlap` (default 0.15).

    >>> started = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> started["pages"]["ana"] == started["items"]
    True
    """
    names = checked_names([*annotators, *([] if adjudicator is None else [adjudicator])])
    roles = dict(zip(names, [*[ANNOTATOR] * len(annotators), ADJUDICATOR], strict=False))
    if not annotators:
        raise QamError("Name the annotators, as in --annotators ana,ben.")
    if (len(annotators) > 1 or second_reader) and adjudicator is None:
        raise QamError("Two annotators may differ, so somebody must decide. Name them with --adjudicator.")
    overlap = _checked_overlap(overlap, second_reader, len(annotators))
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
        "second reader": second_reader and usual_name(second_reader),
        "overlap": overlap,
    }
    member = open_member(second_reader, None, label_scheme) if second_reader else None
    if member:
        member.predictor.check_ready()
    with writing_lock(folder):
        created = not (folder / DATABASE_FILE).exists()
        if created:
            with create_workspace(folder) as new:
                stored = json.dumps(settings | {"credit": credit_of(corpus), "known": known_entries})
                new.append("campaign", [{"id": secrets.token_hex(8), "settings": stored}])
                _store_scheme(new, label_scheme, guidelines)
                _store_corpus(new, intake)
                new.append("people", ({"name": name, "role": role, "active": True} for name, role in roles.items()))
                if member:
                    _check_labels(Campaign(new), member)
                    enrol(Campaign(new), member, SECOND_READER)
                campaign = Campaign(new)
                pages = campaign.unasked()
                _check_pilot(pilot, pages)
                deal(campaign, pages, pilot, pilot_name(1) if pilot else MAIN, random.Random(seed))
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
                "items": size(campaign.counted_pages()),
                "questions": list(campaign.questions),
                "pages": _pages_of_each(campaign),
                "checks": len(campaign.checks.pages),
                **({"second_reader": campaign.second_reader} if campaign.second_reader else {}),
            }


def _claims_a_sentence(
    workspace: PathLike, corpus: PathLike | None, model: Model | None, device: str | None
) -> dict[Key, float]:
    """For each unassigned document that the model can read. A given test split is left to chance."""
    with open_campaign(workspace) as campaign:
        if CLAIMS not in campaign.questions:
            raise QamError("This campaign does not ask for claims, so no model need look for them. Leave out --by.")
        added = addition(campaign, corpus, campaign.scheme).splits if corpus else {}
        wanted = {page.key for page in campaign.unasked() if page.question == CLAIMS}
        wanted |= {text.key for split in added.values() for text in split.texts}
        splits = (its for splits in (campaign.corpus.splits, added) for name, its in splits.items() if name != "test")
        documents = {text.key: text for split in splits for text in split.texts if text.key in wanted}
    texts = [text for text in documents.values() if text.sentences and text.argument is None]
    predictor = open_predictor(model, scheme=campaign.scheme, device=device)
    expected = dict(zip((text.key for text in texts), predictor.expected_claims(texts), strict=True))
    report_account(predictor.account())
    if unread := sum(claims is None for claims in expected.values()):
        log.warning("The model could not read %d of the %d documents, and chooses none of those.", unread, len(texts))
    return {key: claims / len(documents[key].sentences) for key, claims in expected.items() if claims is not None}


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
    by: str | None = None,
    model: Model | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Assign the sentences that are not yet in the campaign, those of a further `corpus` included.

    `up_to` caps the number of sentences in the campaign's first question. `scheme` brings added labels, and it or the
    two other files bring revised guidelines. `rename` maps labels to new names, or to labels that they are merged
    into. With `pilot`, only that many sentences are assigned, to everyone, as a further pilot. With
    `by="claims"`, the documents come first in which `model` expects most claims a sentence. They are no random sample,
    so they are marked, and `split_corpus` keeps them out of test.

    >>> _ = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva", pilot=5)
    >>> qam.grow_campaign("campaign", up_to=8)["added"]
    3
    """
    if pilot is not None and up_to is not None:
        raise QamError("A pilot has its own size. Give --pilot or --up-to, not both.")
    if by not in (None, CLAIMS) or (by and up_to is None) or (model and not by):
        raise QamError("A model can choose documents only like this: --by claims --up-to N [--model MODEL]")
    density = _claims_a_sentence(workspace, corpus, model, device) if by else None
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
        asked = size([page for page in campaign.counted_pages() if not page.claim_item])
        generator = random.Random(f"{campaign.settings['seed']} {asked}")
        if density is not None:
            pages = richest(unassigned, density, (up_to or 0) - asked)
            keys = dict.fromkeys(page.key for page in pages)
            store.append("choices", ({"document": name, "topic": topic} for name, topic in keys))
            added = deal(campaign, pages, None, MAIN, generator)
        elif pilot:
            added = deal(campaign, unassigned, pilot, pilot_name(len(campaign.pilots) + 1), generator)
        else:
            added = deal(campaign, unassigned, None if up_to is None else max(0, up_to - asked), MAIN, generator)
        return {"added": added, "items": size(campaign.counted_pages()), "unassigned": size(unassigned) - added}
