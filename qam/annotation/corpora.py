"""The corpus that a workspace holds: QAM's windows, or documents."""

import json
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from qam.annotation.items import Evidence, Item, evidence_in, item_id
from qam.annotation.workspace import Workspace
from qam.corpus.document_files import parse_document
from qam.corpus.window_files import Corpus, are_documents, parse_window
from qam.corpus.windows import cut
from qam.schema import Document, Scheme


def stored_documents(store: Workspace, scheme: Scheme) -> dict[str, list[Document]]:
    """By split, and empty for a campaign on windows. Where two corpora hold a document, the later one's stands."""
    found: dict[tuple[str, str], tuple[str, Document]] = {}
    for (content,) in store.rows("corpora", "content"):
        for split, entries in json.loads(content).items():
            if not are_documents(entries):
                return {}
            for entry in entries:
                document = parse_document(entry, scheme, str(store.folder))
                found[document.key] = split, document
    splits: dict[str, list[Document]] = {}
    for split, document in found.values():
        splits.setdefault(split, []).append(document)
    return splits


class StoredCorpus(NamedTuple):
    splits: Corpus
    # A sentence that was not assigned yet has no item.
    item_ids: dict[Evidence, str]


def stored_corpus(store: Workspace, scheme: Scheme, items: Iterable[Item]) -> StoredCorpus:
    """What a typing campaign asks about, as windows. Where two hold the same document, the later one's windows stand.

    A document is its id and its topic. Format 1 knew it by its id alone, and what it stored keeps that meaning: one
    of its items answers for the sentence under each topic that the document had then.
    """
    own_ids = {item.subject(): item.id for item in items}
    if splits := stored_documents(store, scheme):
        return StoredCorpus({split: cut(its, whole=True)[0] for split, its in splits.items()}, own_ids)
    early_items = {item for item, version in store.rows("items", "id", "format_version") if version == 1}
    corpus: Corpus = {}
    item_ids: dict[Evidence, str] = {}
    for content, version in store.rows("corpora", "content", "format_version"):
        added = {
            split: [parse_window(entry, scheme, str(store.folder)) for entry in entries]
            for split, entries in json.loads(content).items()
        }
        documents = {(window.doc_id, window.topic) for window in chain(*added.values())}
        if version == 1:
            ids = {doc_id for doc_id, _ in documents}
            documents |= {(w.doc_id, w.topic) for w in chain(*corpus.values()) if w.doc_id in ids}
            for evidence in evidence_in(chain(*added.values())):
                if (item := item_id(evidence.doc_id, evidence.sentence)) in early_items:
                    item_ids[evidence] = item
        corpus = {split: [w for w in kept if (w.doc_id, w.topic) not in documents] for split, kept in corpus.items()}
        for split, windows in added.items():
            corpus.setdefault(split, []).extend(windows)
    return StoredCorpus(corpus, item_ids | own_ids)
