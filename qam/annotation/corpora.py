"""The corpus that a workspace holds, and the item that asks about each of its evidence sentences."""

import json
from itertools import chain
from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.items import Evidence, evidence_in, item_id
from qam.corpus.splits import Corpus, parse_window


class StoredCorpus(NamedTuple):
    splits: Corpus
    # A sentence that was not assigned yet has no item.
    item_ids: dict[Evidence, str]


def stored_corpus(campaign: Campaign) -> StoredCorpus:
    """Every corpus that was added. Where two hold the same document, the later one's windows stand.

    A document is its id and its topic. Format 1 knew it by its id alone, and what it stored keeps that meaning: one
    of its items answers for the sentence under each topic that the document had then.
    """
    store = campaign.workspace
    early_items = {item for item, version in store.rows("items", "id", "format_version") if version == 1}
    corpus: Corpus = {}
    item_ids: dict[Evidence, str] = {}
    for content, version in store.rows("corpora", "content", "format_version"):
        added = {
            split: [parse_window(entry, campaign.scheme, str(store.folder)) for entry in entries]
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
    return StoredCorpus(corpus, item_ids | {item.subject(): item.id for item in campaign.items.values()})
