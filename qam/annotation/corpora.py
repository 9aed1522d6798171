"""The copy of the corpus that a workspace holds."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from qam.annotation.items import Evidence, item_id, untyped_evidence
from qam.annotation.workspace import Workspace
from qam.corpus.splits import Corpus, Split, parse_split, pooled
from qam.labels import Scheme
from qam.schema import Document


class StoredCorpus(NamedTuple):
    splits: Corpus
    # Format 1 knew a document by its id alone, so one of its items answers for a sentence under each of its topics.
    early_items: dict[Evidence, str]

    @property
    def texts(self) -> list[Document]:
        return [text for split in self.splits.values() for text in split.texts]

    def rewritten(self, change: Callable[[Document], Document]) -> "StoredCorpus":
        return self._replace(splits={name: split.rewritten(change) for name, split in self.splits.items()})


def untyped(text: Document, keep: Callable[[str], object] = lambda kind: False) -> Document:
    """Without its types, but for those to `keep`."""
    if not text.argument:
        return text
    links = {link: kind if kind and keep(kind) else None for link, kind in text.argument.links.items()}
    return replace(text, argument=replace(text.argument, links=links))


def stored_form(corpus: Corpus) -> str:
    return json.dumps({name: split.to_json() for name, split in corpus.items() if split})


def stored_corpus(store: Workspace, scheme: Scheme, *, only_types: bool) -> StoredCorpus:
    """Where two of the corpora that were added hold a document, the later one's stands."""
    splits: dict[str, Split] = {}
    early_items: dict[Evidence, str] = {}
    for content, version in store.each_row("corpora", "content", "format_version"):
        added = {
            name: parse_split(entries, store.folder, scheme) for name, entries in json.loads(content).items() if entries
        }
        if only_types and version < 4:  # Until then, such a campaign asked for every type anew.
            added = {name: split.rewritten(untyped) for name, split in added.items()}
        texts = pooled(added.values()).texts
        replaced = {text.id if version == 1 else text.key for text in texts}
        if version == 1:
            early = {item for item, its_version in store.rows("items", "id", "format_version") if its_version == 1}
            ids = {evidence: item_id(evidence.doc_id, evidence.sentence) for evidence in untyped_evidence(texts)}
            early_items |= {evidence: item for evidence, item in ids.items() if item in early}
        for name, split in splits.items():
            splits[name] = split.where(lambda text: replaced.isdisjoint((text.id, text.key)))  # noqa: B023
        for name, split in added.items():
            splits[name] = pooled([splits[name], split]) if name in splits else split
    return StoredCorpus(splits, early_items)
