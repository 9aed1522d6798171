"""What a release takes from a workspace, and whether that is where the corpus came from."""

import csv
import io
import json
import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qam.annotation.campaign import Campaign, State, open_campaign
from qam.annotation.finishing import finalize
from qam.annotation.questions import CLAIMS, EVIDENCE
from qam.annotation.ratings import RATING_COLUMNS, rating_rows
from qam.corpus.content import Content, read_contents
from qam.files.csv_output import protect
from qam.publishing.offsets import sha256
from qam.workflows.agreement import agreement, campaign_methods

log = logging.getLogger(__name__)

TYPES = "evidence-types"
SENTENCE_COLUMN = "sentence_sha256"

Rating = dict[str, str]


@dataclass
class CampaignRecord:
    """`guidelines` has every version on each subject, oldest first. `states` counts the items of each question.

    `people` are the whole team. `caveats` are what a reader must know where the corpus is not the campaign's result.
    """

    ratings: list[Rating]
    people: list[str]
    pseudonyms: dict[str, str]
    guidelines: dict[str, list[str]]
    reach: int | None
    states: dict[str, Counter[State]]
    methods: str
    agreement: dict[str, Any]
    credit: dict[str, list[str]]
    caveats: list[str]


def _ratings(campaign: Campaign) -> list[Rating]:
    """With what finds each item in the corpus: a typed sentence has no number, and one id may have two topics."""
    topics = defaultdict(set)
    for page in campaign.pages.values():
        topics[page.doc_id].add(page.topic)
    needs_topic = any(len(its) > 1 for its in topics.values())
    rows = list(rating_rows(campaign))
    for row in rows:
        page = campaign.page_of[row["item"]]
        if page.item:
            row[SENTENCE_COLUMN] = sha256(page.item.evidence)
        if needs_topic:
            row["topic"] = page.topic
    return rows


def _ranks(ratings: Iterable[Rating]) -> dict[str, int]:
    return {item: rank for rank, item in enumerate(sorted({row["item"] for row in ratings}), 1)}


def _pseudonyms(ratings: Sequence[Rating]) -> dict[str, str]:
    """Numbered by a hash of each person's published labels. The names play no part, so no guess can be checked."""
    ranks, work = _ranks(ratings), defaultdict(list)
    for row in ratings:
        work[row["annotator"]].append((ranks[row["item"]], row["layer"], row["label"]))
    shuffled = sorted(work, key=lambda name: sha256(json.dumps(sorted(work[name]))))
    return {name: f"annotator-{number}" for number, name in enumerate(shuffled, 1)}


def _guidelines(campaign: Campaign) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {CLAIMS: [], EVIDENCE: [], TYPES: []}
    for scheme, others in campaign.workspace.rows("schemes", "content", "guidelines"):
        for subject, text in (json.loads(others) | {TYPES: json.loads(scheme)["guidelines_text"]}).items():
            if text and versions[subject][-1:] != [text]:
                versions[subject].append(text)
    return versions


def _labels(contents: Iterable[Content], *, with_lone_claims: bool) -> dict[tuple[str, str], set[Hashable]]:
    """By document, in a form that splitting anew, or turning windows into documents, leaves as it is."""
    labels: dict[tuple[str, str], set[Hashable]] = defaultdict(set)
    for content in contents:
        for text in content.texts:
            labels[text.key] |= {(text.sentences[c], text.sentences[e], *rest) for c, e, *rest in text.labels}
        for document in content.documents if with_lone_claims else ():
            if document.argument:
                labels[document.key] |= {"annotated", *document.argument.claims.items()}
    return labels


def _caveats(workspace: Path, contents: Sequence[Content], manifest: Mapping[str, Any]) -> list[str] | None:
    """Compare the corpus with what the campaign would write now. None if they have no document in common."""
    with tempfile.TemporaryDirectory() as scratch:
        now = finalize(workspace, Path(scratch) / "now", partial=True)
        present = list(read_contents(Path(scratch) / "now").values())
    are_documents = all(content.documents for content in (*contents, *present))
    ours, theirs = (_labels(its, with_lone_claims=are_documents) for its in (contents, present))
    shared = ours.keys() & theirs.keys()
    if not shared:
        return None
    caveats = []
    differing = sum(ours[key] != theirs[key] for key in shared)
    is_finalized = manifest.get("made_by") == "annotate finalize"
    if is_finalized and manifest.get("campaign") != now["campaign"]:
        caveats.append("The corpus came from another campaign than the one whose ratings and figures are given.")
    elif is_finalized and any(manifest.get(key) != now[key] for key in ("items", *State)):
        caveats.append("The campaign has moved on since the corpus was written. The ratings and figures are the later.")
    if differing:
        caveats.append(
            f"In {differing:,} of {len(ours):,} documents, the labels differ from the campaign's present ones."
        )
    if foreign := len(ours) - len(shared):
        caveats.append(f"{foreign:,} of the {len(ours):,} documents were not in the campaign.")
    if absent := len(theirs) - len(shared):
        caveats.append(f"The campaign has {absent:,} more document(s). Its ratings and figures include them.")
    return caveats


def read_campaign(workspace: Path, contents: Sequence[Content], manifest: Mapping[str, Any]) -> CampaignRecord | None:
    """None if the campaign has nothing to do with the corpus, whose `manifest` may be empty."""
    caveats = _caveats(workspace, contents, manifest)
    if caveats is None:
        log.warning(
            "%s is not the workspace that the corpus came from: they share no document. The release has nothing of it. "
            "Name the right one with -w.",
            workspace,
        )
        return None
    if caveats:
        log.warning(
            "%s does not match the corpus, and the data card says so. %s "
            "Check -w, or run `qam annotate finalize` again.",
            *(workspace, " ".join(caveats)),
        )
    with open_campaign(workspace) as campaign:
        ratings = _ratings(campaign)
        states = {
            question: Counter(
                campaign.verdict(item)[0] for page in campaign.counted_pages(question) for item in page.items
            )
            for question in campaign.questions
        }
        return CampaignRecord(
            ratings=ratings,
            people=list(campaign.roles),
            pseudonyms=_pseudonyms(ratings),
            guidelines=_guidelines(campaign),
            reach=campaign.reach,
            states=states,
            methods=campaign_methods(workspace),
            agreement=agreement(workspace),
            credit=campaign.settings.get("credit", {}),
            caveats=caveats,
        )


def ratings_bytes(record: CampaignRecord, public_ids: Mapping[str, str]) -> bytes:
    """An item's id is a hash of its document's. Where that was private, items get numbers in the same order."""
    ranks = _ranks(record.ratings)
    hides_ids = any(public_ids[row["document"]] != row["document"] for row in record.ratings)
    place = {item: number for number, item in enumerate(dict.fromkeys(row["item"] for row in record.ratings))}
    rows = [
        row
        | {"annotator": record.pseudonyms[row["annotator"]], "document": public_ids[row["document"]]}
        | ({"item": f"item-{ranks[row['item']]:0{len(str(len(ranks)))}}"} if hides_ids else {})
        # Within an item by pseudonym, or the rows would follow the names, or who answered first.
        for row in sorted(
            record.ratings, key=lambda r: (place[r["item"]], r["layer"], record.pseudonyms[r["annotator"]])
        )
    ]
    columns = [name for name in (*RATING_COLUMNS, "topic", SENTENCE_COLUMN) if any(row.get(name) for row in rows)]
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([columns, *([protect(row[c]) for c in columns] for row in rows)])
    return table.getvalue().encode()
