"""What a release takes from a workspace: only what concerns its own documents, and where their labels came from."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.finishing import outcome
from qam.annotation.history import State
from qam.annotation.pages import ItemPage
from qam.annotation.procedure import procedure_of
from qam.annotation.question import CLAIMS, EVIDENCE
from qam.annotation.ratings import campaign_layers, rate_campaign, rating_rows
from qam.annotation.stored import MODEL_ROLES
from qam.annotation.workspace import open_workspace
from qam.corpus.splits import Split, pooled
from qam.labels import Layer
from qam.metrics.agreement.rounds import measure_round
from qam.publishing.offsets import sha256
from qam.reports.agreement.page import Round, methods_paragraph
from qam.schema import Key

log = logging.getLogger(__name__)

TYPES = "evidence-types"
SENTENCE_COLUMN = "sentence_sha256"

Rating = dict[str, str]


class Source(StrEnum):
    """Of a document's labels."""

    CAMPAIGN = "campaign"
    WITH_MODEL = "campaign, with a model"
    COMPLETED = "imported, completed"
    COMPLETED_WITH_MODEL = "imported, completed with a model"
    CHANGED = "campaign, changed"
    IMPORTED = "imported"
    MODEL = "model"
    NONE = "none"


@dataclass
class CampaignRecord:
    """All of it is about the release's documents alone, but `withheld`: the sentences of each of the others.

    `guidelines` has every version on each subject, oldest first. `states` counts the items of each question. `caveats`
    are what a reader must know where the corpus is not the campaign's result.
    """

    ratings: list[Rating]
    guidelines: dict[str, list[str]]
    reach: int | None
    is_single: bool
    has_given_types: bool
    states: dict[str, Counter[State]]
    methods: str
    agreement: dict[str, Any]
    credit: dict[str, list[str]]
    sources: dict[Key, Source]
    caveats: list[str]
    withheld: dict[Key, set[str]]


@dataclass
class _Labelled:
    """A document in a form that splitting anew, or turning windows into documents, leaves as it is."""

    sentences: set[str] = field(default_factory=set)
    labels: set[Hashable] = field(default_factory=set)
    is_annotated: bool = False
    is_typed: bool = False
    has_scores: bool = False


def _ratings(campaign: Campaign) -> list[Rating]:
    """With what finds each item in the corpus: a typed sentence has no number, and one id may have two topics."""
    topics = defaultdict(set)
    for page in campaign.pages.values():
        topics[page.doc_id].add(page.topic)
    needs_topic = any(len(its) > 1 for its in topics.values())
    rows = list(rating_rows(campaign))
    for row in rows:
        page = campaign.page_of[row["item"]]
        if isinstance(page, ItemPage):
            row[SENTENCE_COLUMN] = sha256(page.item.evidence)
        if needs_topic:
            row["topic"] = page.topic
    return rows


def _guidelines(campaign: Campaign) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {CLAIMS: [], EVIDENCE: [], TYPES: []}
    for scheme, others in campaign.workspace.rows("schemes", "content", "guidelines"):
        for subject, text in (json.loads(others) | {TYPES: json.loads(scheme)["guidelines_text"]}).items():
            if text and versions[subject][-1:] != [text]:
                versions[subject].append(text)
    subjects = {CLAIMS: (Layer.CLAIM, Layer.STANCE), EVIDENCE: (Layer.LINK,), TYPES: (Layer.TYPE,)}
    return {
        subject: texts if set(subjects[subject]) & set(campaign.layers) else [] for subject, texts in versions.items()
    }


def _labelled(split: Split, *, with_lone_claims: bool) -> dict[Key, _Labelled]:
    found: dict[Key, _Labelled] = defaultdict(_Labelled)
    for text in split.texts:
        its = found[text.key]
        its.sentences.update(text.plain)
        its.labels |= {(text.plain[claim], text.plain[evidence], *rest) for claim, evidence, *rest in text.labels}
        its.is_typed |= any(label.type for label in text.labels)
        if (argument := text.argument) and (split.is_whole or argument.links):
            its.is_annotated, its.has_scores = True, bool(argument.claim_scores or argument.link_scores)
            its.labels.update(("annotated", *argument.claims.items()) if with_lone_claims else ())
    return dict(found)


def _shows_the_campaigns_labels(ours: _Labelled, theirs: _Labelled, *, only_types: bool) -> bool:
    """Not if it is another text under the same id. Nor if its labels were taken out, as for a hidden test split."""
    is_emptied = (
        (theirs.is_typed and not ours.is_typed) if only_types else (theirs.is_annotated and not ours.is_annotated)
    )
    return not (is_emptied or ours.has_scores or ours.sentences.isdisjoint(theirs.sentences))


def _narrow(campaign: Campaign, ours: Mapping[Key, _Labelled], theirs: Mapping[Key, _Labelled]) -> None:
    """Drop the pages on what the release lacks. This is in memory alone, and every count and figure follows from it."""
    only_types = not campaign.first_question.has_rows
    shown = {
        key
        for key in ours.keys() & theirs.keys()
        if _shows_the_campaigns_labels(ours[key], theirs[key], only_types=only_types)
    }
    campaign.pages = {
        name: page
        for name, page in campaign.pages.items()
        if page.key in shown and (not isinstance(page, ItemPage) or page.item.evidence in ours[page.key].sentences)
    }


def _source(ours: _Labelled, theirs: _Labelled | None, *, was_given: bool, with_model: bool) -> Source:
    """`theirs` is None unless the campaign asked about the document."""
    if not ours.is_annotated:
        return Source.NONE
    if theirs is None:
        return Source.MODEL if ours.has_scores else Source.IMPORTED
    if ours.labels != theirs.labels:
        return Source.CHANGED
    if with_model:
        return Source.COMPLETED_WITH_MODEL if was_given else Source.WITH_MODEL
    return Source.COMPLETED if was_given else Source.CAMPAIGN


def _caveats(sources: Mapping[Key, Source], manifest: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """`now` is the manifest that the campaign would write at present."""
    caveats = []
    is_finalized = manifest.get("made_by") == "annotate finalize"
    if is_finalized and manifest.get("campaign") != now["campaign"]:
        caveats.append("The corpus came from another campaign than the one whose ratings and figures are given.")
    elif is_finalized and any(manifest.get(key) != now[key] for key in ("items", *State)):
        caveats.append("The campaign has moved on since the corpus was written. The ratings and figures are the later.")
    if differing := sum(source == Source.CHANGED for source in sources.values()):
        caveats.append(
            f"In {differing:,} of {len(sources):,} documents, the labels differ from the campaign's present ones."
        )
    return caveats


def figures_of(campaign: Campaign) -> tuple[dict[str, Any], str]:
    """The agreement in each round, and the paragraphs on the method."""
    procedure, rated = procedure_of(campaign), rate_campaign(campaign, partial(campaign_layers, campaign))
    main, *pilots = rounds = [Round(measure_round(its), its, name, procedure) for name, its in rated.items()]
    paragraphs = filter(None, map(methods_paragraph, reversed(rounds)))
    return {**main.report, **{pilot.name: pilot.report for pilot in pilots}}, "\n\n".join(paragraphs)


def team_of(workspace: Path) -> list[str]:
    """Everyone who ever took part."""
    with open_workspace(workspace, writing=False) as store:
        return [name for name, role in store.rows("people", "name", "role") if role not in MODEL_ROLES]


def read_campaign(workspace: Path, corpus: Split, manifest: Mapping[str, Any]) -> CampaignRecord | None:
    """None if the campaign has nothing to do with the corpus, whose `manifest` may be empty."""
    with open_campaign(workspace) as campaign:
        finished, now = outcome(campaign)
        result = pooled(finished.values())
        ours, theirs = (
            _labelled(its, with_lone_claims=corpus.is_whole and result.is_whole) for its in (corpus, result)
        )
        all_pages = len(campaign.pages) - len(campaign.checks.pages)
        _narrow(campaign, ours, theirs)
        if not campaign.pages:
            log.warning(
                "%s is not the workspace that the corpus's labels came from: they share no document with labels. The "
                "release has nothing of it. Name the right one with -w.",
                workspace,
            )
            return None
        if len(campaign.pages) < all_pages:
            log.warning(
                "The campaign labelled more than the release holds. The ratings and figures leave the rest out, so "
                "they differ from those of `qam iaa %s`.",
                workspace,
            )
        asked = {page.key for page in campaign.pages.values()}
        given = {key for question in campaign.questions.values() for key in question.given}
        with_model = campaign.read_with_model()
        sources = {
            key: _source(
                its, theirs[key] if key in asked else None, was_given=key in given, with_model=key in with_model
            )
            for key, its in ours.items()
        }
        if caveats := _caveats(sources, manifest, now):
            log.warning(
                "%s does not match the corpus, and the data card says so. %s "
                "Check -w, or run `qam annotate finalize` again.",
                *(workspace, " ".join(caveats)),
            )
        states = {
            question: Counter(
                campaign.verdict(item)[0] for page in campaign.counted_pages(question) for item in page.items
            )
            for question in campaign.questions
        }
        agreement, methods = figures_of(campaign)
        return CampaignRecord(
            ratings=_ratings(campaign),
            guidelines=_guidelines(campaign),
            reach=campaign.reach,
            is_single=campaign.team.readers == 1 and not with_model,
            has_given_types=any(label.type for text in campaign.corpus.texts for label in text.labels),
            states=states,
            methods=methods,
            agreement=agreement,
            credit=campaign.settings.get("credit", {}),
            sources=sources,
            caveats=caveats,
            withheld={key: its.sentences for key, its in theirs.items() if key not in ours}
            | {key: set(text.plain) for key, text in campaign.known.items() if key not in ours},
        )
