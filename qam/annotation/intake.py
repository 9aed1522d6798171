"""Take a user's corpus into a campaign, and find what its labels lack."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.corpora import untyped
from qam.annotation.items import EVIDENCE_TYPE
from qam.annotation.question import CLAIMS, EVIDENCE, STANCES, TYPES
from qam.corpus.splits import Corpus, pooled, read_corpus
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.labels import Scheme
from qam.schema import Document, Key

log = logging.getLogger(__name__)


class Intake(NamedTuple):
    """The copy that a workspace keeps, and by question the annotated documents that lack its answer."""

    splits: Corpus
    asks: dict[str, list[Key]]


def _texts(corpus: Corpus) -> Sequence[Document]:
    return pooled(corpus.values()).texts


def _copy(corpus: PathLike, scheme: Scheme, ask: str | None, known: Collection[Document]) -> Corpus:
    """Windows have all their types given anew. A type that the scheme lacks is none."""
    splits = {split.usual_name(name): split for name, split in read_corpus(corpus).items()}
    whole, sentences = {(its.topic, its.plain) for its in known}, {its.key: set(its.plain) for its in known}

    def is_known(text: Document) -> bool:
        return (text.topic, text.plain) in whole or sentences.get(text.key, set()) >= {*text.plain} != set()

    if shared := sorted({text.id for text in filter(is_known, _texts(splits))}):
        log.warning(
            "%d document(s) of %s, such as %r, are among the checks. People are shown their answers, so the campaign "
            "and its result leave them out.",
            *(len(shared), corpus, shared[0]),
        )
    kept = {name: split.where(lambda text: not is_known(text)) for name, split in splits.items()}
    without_foreign = partial(untyped, keep=scheme.find)
    return {
        name: its.rewritten(without_foreign if its.is_whole and ask != TYPES else untyped) for name, its in kept.items()
    }


def _lacking(texts: Sequence[Document], ask: str | None) -> dict[str, list[Key]]:
    """For pages of sentences. One document may truly have no evidence, so it is lacking only where none has any."""
    given = {text.key: text.argument for text in texts if text.argument}
    has_links = any(argument.links for argument in given.values())
    is_new = any(text.argument is None and text.sentences for text in texts)
    lacking = {
        CLAIMS: [],
        STANCES: [key for key, its in given.items() if not all(its.claims.values())],
        EVIDENCE: [key for key, its in given.items() if its.claims and not has_links],
        TYPES: [key for key, its in given.items() if not all(its.links.values())],
    }
    wanted = (CLAIMS, STANCES) if ask == CLAIMS else lacking
    return {name: lacking[name] for name in wanted if lacking[name] or (is_new and name in (CLAIMS, EVIDENCE))}


def read_intake(corpus: PathLike, scheme: Scheme, ask: str | None, known: Collection[Document]) -> Intake:
    if ask not in (None, CLAIMS, TYPES):
        raise QamError(f"A campaign cannot ask only for {ask!r}. {suggest(str(ask), (CLAIMS, TYPES))}")
    splits = _copy(corpus, scheme, ask, known)
    texts, is_whole = _texts(splits), pooled(splits.values()).is_whole
    if ask == CLAIMS and not is_whole:
        raise QamError(f"{corpus} has windows, which have their claims. Leave out --ask.")
    lacking = _lacking(texts, ask)
    if TYPES in lacking and (ask == TYPES or not is_whole or CLAIMS not in lacking):
        if STANCES in lacking and is_whole:
            log.warning("Claims lack their stances too. A second campaign, on the result of this one, asks for those.")
        return Intake(splits, {EVIDENCE_TYPE: []})
    if lacking and is_whole and ask != TYPES:
        return Intake(splits, lacking)
    if ask != CLAIMS and not any(text.labels for text in texts):
        raise QamError(f"{corpus} has no evidence sentences, so there is nothing to annotate. Check the corpus.")
    raise QamError(
        f"The labels of {corpus} lack nothing that was asked for. To have its types given anew, use --ask types."
    )


def read_known(gold: PathLike, scheme: Scheme) -> list[Document]:
    """The annotated documents for checks."""
    documents = [text for split in read_corpus(gold, scheme).values() for text in split.documents if text.argument]
    for document in documents:
        if foreign := next((q.type for q in document.labels if q.type and q.type not in scheme.names), None):
            raise QamError(f"{gold}, document {document.id!r}: {scheme.complaint(foreign)}")
    return list({document.key: document for document in documents}.values())


def set_apart(known: Iterable[Document], corpus: Corpus) -> list[Document]:
    """Under ids that the corpus does not use, as any two tables have a row 1."""
    taken, apart = {text.id for text in _texts(corpus)}, []
    for document in known:
        name = document.id
        while name in taken:
            name += "b"
        taken.add(name)
        apart.append(replace(document, id=name, metadata={}))
    return apart


def addition(campaign: Campaign, corpus: PathLike, scheme: Scheme) -> Intake:
    """What a further corpus adds to a campaign. A document whose sentences people have been given never changes."""
    ask, stored = campaign.settings.get("ask"), pooled(campaign.corpus.splits.values())
    offered = _copy(corpus, scheme, ask, campaign.known.values())
    if (unit := stored.unit) != pooled(offered.values()).unit:
        raise QamError(f"The campaign is on {unit}, and {corpus} is not. Convert it with `qam export --format {unit}`.")
    lacking = _lacking(_texts(offered), ask)
    if CLAIMS in lacking and not campaign.first_question.has_rows:
        raise QamError(
            f"{corpus} has documents that are not annotated, and this campaign only types given evidence. "
            "Start another campaign for them, with another -w."
        )
    if taken := {text.id for text in _texts(offered)} & {name for name, _ in campaign.known}:
        raise QamError(
            f"{corpus} has a document {min(taken)!r}, and another text has that id among the checks. Rename it."
        )
    given = {page.key for page in campaign.pages.values() if page.numbers}

    def is_new(text: Document) -> bool:
        known = campaign.documents.get(text.key)
        if known and text.key in given and (text.argument != known.argument or text.plain != known.plain):
            log.warning("%s has changed since it was assigned, so the campaign keeps it as it was.", text.id)
            return False
        return text != known or not stored.is_whole

    added = {name: split.where(is_new) for name, split in offered.items()}
    if not campaign.first_question.has_rows:
        return Intake(added, {EVIDENCE_TYPE: []})
    keys = {text.key for text in _texts(added)}
    new = _lacking(_texts(added), ask).keys() & lacking.keys()
    return Intake(added, {name: [key for key in its if key in keys] for name, its in lacking.items() if name in new})
