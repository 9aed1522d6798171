"""The topics of an import, beside those that the corpus has."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from qam.errors import QamError, suggest
from qam.importing.sources import Source
from qam.labels import fold
from qam.schema import Document


class Topics:
    """`outdated` is the corpus's topic that the user corrects, if any."""

    def __init__(self, stored: Iterable[tuple[str, str]], sources: Sequence[Source], outdated: str | None) -> None:
        keys = list(stored)
        self._had: dict[str, list[str]] = defaultdict(list)
        for name, topic in keys:
            self._had[name].append(topic)
        self._known = dict.fromkeys(topic for _, topic in keys)
        self._outdated = outdated and outdated.strip()
        if self._outdated is not None and self._outdated not in self._known:
            remedy = suggest(self._outdated, self._known)[:300] if self._known else "Leave out --replace-topic."
            raise QamError(f"The corpus has no topic {outdated!r} to replace. {remedy}")
        self._spellings = {fold(topic): topic for topic in reversed(self._known) if topic != self._outdated}
        self.respelt: dict[str, str] = {}
        self.sources = list(map(self._spelt, sources))
        self._given: dict[str, list[str]] = defaultdict(list)
        for source in self.sources:
            self._given[source.id].append(source.topic)

    def _spelt(self, source: Source) -> Source:
        """Case and spacing make no second topic. Another corpus's documents come as they are."""
        topic = source.topic.strip()
        if topic not in self._known and not isinstance(source.content, Document):
            typed, topic = topic, self._spellings.setdefault(fold(topic), topic)
            if typed != topic:
                self.respelt[typed] = topic
        return replace(source, topic=topic)

    def others(self, source: Source, name: str) -> list[str]:
        """The topics under which the corpus had the id `name`, and which this import does not give it."""
        return [topic for topic in self._had.get(name, ()) if topic not in self._given[source.id]]

    def corrected_by(self, source: Source, name: str) -> str | None:
        """The outdated topic, if this source's takes its place. Of a document's several topics, the most alike does."""
        if not self._outdated or self._outdated not in self.others(source, name):
            return None
        (closest,) = get_close_matches(self._outdated, self._given[source.id], n=1, cutoff=0)
        return self._outdated if closest == source.topic else None
