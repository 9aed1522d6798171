"""Write a campaign's verdicts into its corpus."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from qam.annotation.campaign import Campaign, State, open_campaign
from qam.annotation.corpora import stored_corpus, stored_documents
from qam.annotation.items import Evidence, evidence_in
from qam.annotation.pages import Page
from qam.annotation.questions import NO
from qam.corpus.document_files import document_line
from qam.corpus.iam.build import with_types
from qam.corpus.window_files import document_file, split_bytes, write_corpus_files
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Argument, Document, Stance


class _Outcome(NamedTuple):
    files: dict[str, bytes]
    states: Counter[State]
    # Items that `grow` has yet to assign.
    unassigned: int
    details: dict[str, Any]


def _document_files(splits: Mapping[str, list[Document]]) -> dict[str, bytes]:
    return {document_file(split): b"".join(map(document_line, its)) for split, its in splits.items() if its}


def _typed_document(document: Document, types: Mapping[Evidence, str]) -> Document:
    if document.argument is None:
        return document
    links = {
        (claim, evidence): types.get(Evidence(*document.key, document.sentences[evidence].plain))
        for claim, evidence in document.argument.links
    }
    return replace(document, argument=Argument(document.argument.claims, links))


def _with_types(campaign: Campaign) -> _Outcome:
    corpus, item_ids = stored_corpus(campaign.workspace, campaign.scheme, campaign.items.values())
    evidence = evidence_in(chain(*corpus.values()))
    verdicts = {key: campaign.verdict(item_ids[key]) for key in evidence if key in item_ids}
    types = {key: label for key, (_, label) in verdicts.items() if label}
    if splits := stored_documents(campaign.workspace, campaign.scheme):
        files = _document_files({split: [_typed_document(d, types) for d in its] for split, its in splits.items()})
    else:
        by_topic: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
        for (doc_id, topic, sentence), label in types.items():
            by_topic[topic][doc_id, sentence] = label
        files = {
            f"{split}.json": split_bytes(with_types(window, by_topic[window.topic]) for window in windows)
            for split, windows in corpus.items()
            if windows
        }
    return _Outcome(files, Counter(state for state, _ in verdicts.values()), len(evidence) - len(verdicts), {})


def _argument(campaign: Campaign, document: Document, pages: list[Page]) -> Argument | None:
    """None while any sentence is open, since a gap would read as "nothing here"."""
    claims, links, read = {}, {}, 0
    for page in pages:
        read += len(page.items) if page.claim is None else 0
        for number, item in zip(page.numbers, page.items, strict=True):
            _, label = campaign.verdict(item)
            if label is None:
                return None
            if label != NO and page.claim is None:
                claims[number] = Stance(label)
            elif label != NO and page.claim is not None:
                links[page.claim, number] = label
    return Argument(claims, links) if read == len(document.sentences) else None


def _with_arguments(campaign: Campaign) -> _Outcome:
    pages: dict[tuple[str, str], list[Page]] = defaultdict(list)
    for page in campaign.counted_pages():
        pages[page.key].append(page)
    splits = stored_documents(campaign.workspace, campaign.scheme)
    asked = [document for document in chain(*splits.values()) if document.argument is None]
    arguments = {document.key: _argument(campaign, document, pages[document.key]) for document in asked}
    annotated = {
        split: [replace(d, argument=arguments.get(d.key, d.argument)) for d in documents]
        for split, documents in splits.items()
    }
    assigned = sum(len(page.items) for page in chain(*pages.values()) if page.claim is None)
    states = Counter(campaign.verdict(item)[0] for page in chain(*pages.values()) for item in page.items)
    details = {
        "reach": campaign.reach,
        "documents": len(asked),
        "open_documents": sum(argument is None for argument in arguments.values()),
    }
    return _Outcome(_document_files(annotated), states, sum(len(d.sentences) for d in asked) - assigned, details)


def _waiting_corrections(campaign: Campaign) -> str:
    """A sentence on them, since everyone may seem to be done."""
    waiting = [
        correction
        for person in campaign.roles
        for item in campaign.open_items(person)
        if (correction := campaign.histories[item].waiting_correction(person))
    ]
    if not waiting:
        return ""
    return (
        f"{len(waiting)} correction(s) are held back, the first {waiting[0].person}'s at {waiting[0].place}: "
        f"{waiting[0].problem.rstrip('.')}. `qam annotate status` lists them, and `qam annotate rule` settles one. "
    )


def finalize(workspace: PathLike, output: PathLike, *, partial: bool = False, force: bool = False) -> dict[str, Any]:
    """Write the annotated corpus and return its manifest.

    With `partial`, a type that is still open is null, and a document with an open claim or link stays unannotated.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> _ = qam.finalize("campaign", "gold", partial=True)
    >>> {label.type for window in qam.read_split("gold/dev.json") for label in window.labels}
    {None}
    """
    with open_campaign(workspace) as campaign:
        files, states, unassigned, details = (_with_types if campaign.reach is None else _with_arguments)(campaign)
    items, still_open = states.total() + unassigned, states[State.WAITING] + states[State.DISPUTED] + unassigned
    if still_open and not partial:
        beyond = f", {unassigned} not yet assigned (`qam annotate grow`)" if unassigned else ""
        raise QamError(
            f"{still_open} of {items} items are still open: {states[State.WAITING]} waiting, "
            f"{states[State.DISPUTED]} disputed{beyond}. {_waiting_corrections(campaign)}"
            "Push and pull until none is open, or use --partial."
        )
    origin = {
        "made_by": "annotate finalize",
        "campaign": campaign.id,
        "items": items,
        **{state.value: states[state] for state in State},
        "unassigned": unassigned,
        **details,
        **campaign.settings.get("credit", {}),
    }
    return write_corpus_files(output, files, campaign.scheme, origin, force=force)
