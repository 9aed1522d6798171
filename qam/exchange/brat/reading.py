"""Read a text that was annotated in brat as a document. docs/exchange.md has the rules."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TypeVar

from qam.corpus.entries import parse_stance
from qam.errors import QamError
from qam.exchange.brat.companion import portable, read_companion
from qam.exchange.brat.labels import MAJOR_CLAIM, PREMISES, TYPE_ATTRIBUTE, BratLabels, bare, opposes
from qam.exchange.brat.offsets import locate
from qam.exchange.brat.standoff import Span, Standoff, read_standoff
from qam.files.text import decode, read_bytes
from qam.labels import Scheme, fold
from qam.schema import Argument, Document, Link, Sentence, Stance
from qam.text.sentences import check_length
from qam.text.splitting import split_document

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_STANCES = {"for": Stance.SUPPORT, "pro": Stance.SUPPORT, "con": Stance.AGAINST, "contra": Stance.AGAINST}
LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


def annotation_file(text_file: Path) -> Path:
    upper = text_file.with_suffix(".ANN")
    return upper if upper.exists() else text_file.with_suffix(".ann")


def readable_standoffs(text_files: Iterable[Path]) -> Iterator[Standoff]:
    """A broken file is reported when its document is read."""
    for text_file in text_files:
        with suppress(QamError):
            yield read_standoff(annotation_file(text_file))


def read_brat(
    text_file: Path, name: str, topic: str, scheme: Scheme, labels: BratLabels, *, lines: bool = False
) -> tuple[Document, Counter[str]]:
    """The document of a .txt file and the .ann file beside it, and a count of what did not carry over.

    With `lines`, each line is a sentence. A text that qam exported gets back its own sentences and its id.
    """
    text, path = decode(read_bytes(text_file), text_file, stray_nuls=True), annotation_file(text_file)
    check_length(text)
    standoff, companion = labels.labelled(read_standoff(path)), read_companion(text_file)
    if exported := companion and companion.document(text_file, name, topic, text):
        text = portable(exported.text)
    standoff.spans = dict(zip(standoff.spans, locate(list(standoff.spans.values()), text, path), strict=True))
    document = exported or (_by_lines(name, topic, text) if lines else split_document(name, topic, text, markup=False))
    # brat makes an empty file for any text that it opens, so that alone does not say that anyone read the text.
    if not (standoff.spans or labels.empty_is_annotated or (companion and companion.annotated)):
        return document, Counter([] if companion else ["empty .ann files: not annotated (see --empty-is-annotated)"])
    document = _covering(document, standoff.spans.values())
    reading = _Reading(document, standoff, scheme, labels, companion.types if companion else {})
    reading.left["the exported sentences of texts that were edited since"] += bool(companion and not exported)
    return replace(document, argument=reading.argument()), +reading.left


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))


def _sentence(text: str, start: int, end: int) -> Sentence:
    return Sentence(text[start:end], start, end, " ".join(text[start:end].split()))


def _by_lines(name: str, topic: str, text: str) -> Document:
    """Blank lines part the paragraphs."""
    sentences = [_sentence(text, *line.span()) for line in LINE.finditer(text)]
    paragraphs = [0] * len(sentences)
    for index in range(1, len(sentences)):
        gap = text[sentences[index - 1].end : sentences[index].start]
        paragraphs[index] = paragraphs[index - 1] + (max(gap.count("\n"), gap.count("\r")) > 1)
    return Document(name, topic.strip(), text, tuple(sentences), tuple(paragraphs), (None,) * len(sentences))


def _overlapped(span: Span, sentences: Sequence[Sentence]) -> list[int]:
    found: set[int] = set()
    for start, end in span.fragments:
        if start < end:
            first = bisect_right(sentences, start, key=lambda sentence: sentence.end)
            found.update(range(first, bisect_left(sentences, end, key=lambda sentence: sentence.start)))
    return sorted(found)


def _covering(document: Document, spans: Iterable[Span]) -> Document:
    """The splitter passes over text without a letter or digit. A span that has nothing else becomes a sentence."""
    sentences, paragraphs, kinds = list(document.sentences), list(document.paragraphs), list(document.kinds)
    for span in spans:
        for start, end in span.fragments:
            if not _overlapped(span, sentences) and (line := LINE.search(document.text, start, end)):
                place = bisect_left(sentences, start, key=lambda sentence: sentence.start)
                sentences.insert(place, _sentence(document.text, *line.span()))
                paragraphs.insert(place, paragraphs[place - 1] if place else 0)
                kinds.insert(place, None)
    return replace(document, sentences=tuple(sentences), paragraphs=tuple(paragraphs), kinds=tuple(kinds))


class _Reading:
    """Spans and relations as claims and links between sentences. `left` counts what that cannot express."""

    def __init__(
        self, document: Document, standoff: Standoff, scheme: Scheme, labels: BratLabels, types: Mapping[str, str]
    ) -> None:
        self.standoff, self.scheme, self.labels, self.exported_types = standoff, scheme, labels, types
        self.left = Counter(standoff.others)
        self.marked = {name: _overlapped(span, document.sentences) for name, span in standoff.spans.items()}
        self.claims = {name for name, span in standoff.spans.items() if bare(span.label) in labels.claims}
        self.evidence: set[str] = set()
        self.used_attributes: set[tuple[str, str]] = set()
        self.stances_on_topic = labels.stances_on_topic or not self._has_own_thesis(document.topic)

    def _has_own_thesis(self, topic: str) -> bool:
        """In the Argument Annotated Essays, a claim is for or against the major claim, which has no stance itself."""
        majors = {name: span for name, span in self.standoff.spans.items() if bare(span.label) == MAJOR_CLAIM}
        has_stance = any(bare(key) == "stance" for name in majors for key in self.standoff.attributes.get(name, {}))
        is_topic = any(_words(span.quote) == _words(topic) for span in majors.values())
        return bool(majors) and not has_stance and not is_topic

    def argument(self) -> Argument:
        stances: dict[int, set[Stance | None]] = defaultdict(set)
        for name in self.claims:
            stance = self._stance(name)
            for sentence in self.marked[name]:
                stances[sentence].add(stance)
        claims = self._settled(stances, "stances of claims that share a sentence and disagree")
        links = self._settled(self._types(), "types of links that join the same sentences and disagree")
        self._count_the_rest()
        return Argument(claims, links)

    def _types(self) -> dict[Link, set[str | None]]:
        types: dict[Link, set[str | None]] = defaultdict(set)
        for name, label, source, target in self.standoff.relations:
            if bare(label) not in self.labels.links:
                hint = "" if opposes(label) else " (see --link-labels)"
                self.left[f"{label} relations{hint}"] += 1
            elif not (self.marked.get(source) and self.marked.get(target)):
                self.left[f"{label} relations of something that is not a span of the text"] += 1
            elif target not in self.claims:
                self.left[f"supports of a {self.standoff.spans[target].label}, which is not a claim"] += 1
            else:
                self.evidence.add(source)
                kind = self._type(name) or self._type(source)
                kind = kind or self._in_scheme(label) or self._in_scheme(self.standoff.spans[source].label)
                for link in product(self.marked[target], self.marked[source]):
                    types[link].add(kind)
        return types

    def _stance(self, span: str) -> Stance | None:
        for attribute, value in self.standoff.attributes.get(span, {}).items():
            if bare(attribute) == "stance" and (stance := _STANCES.get(fold(value)) or parse_stance(value)):
                self.used_attributes.add((span, attribute))
                if self.stances_on_topic:
                    return stance
                self.left["stances towards a major claim, and not the topic (see --stances-on-topic)"] += 1
        return None

    def _type(self, described: str) -> str | None:
        """From an attribute such as Type or PREMISE_TYPE, if the scheme has its value. EvidenceType may have any."""
        for attribute, value in self.standoff.attributes.get(described, {}).items():
            kind = self._in_scheme(value)
            if attribute == TYPE_ATTRIBUTE:
                kind = self.exported_types.get(value) or kind or value
            if kind and bare(attribute).endswith("type"):
                self.used_attributes.add((described, attribute))
                return kind
        return None

    def _in_scheme(self, value: str) -> str | None:
        return self.scheme.find(value) or self.scheme.find(value.replace("_", " "))

    def _settled(self, given: Mapping[_Key, set[_Value | None]], complaint: str) -> dict[_Key, _Value | None]:
        """Where spans disagree, neither is preferred."""
        settled: dict[_Key, _Value | None] = {}
        for key, values in given.items():
            values = values - {None}
            self.left[complaint] += len(values) > 1
            settled[key] = values.pop() if len(values) == 1 else None
        return dict(sorted(settled.items()))

    def _count_the_rest(self) -> None:
        spans_in: Counter[int] = Counter()
        for name, span in self.standoff.spans.items():
            if not self.marked[name]:
                self.left["spans of white space alone"] += 1
            elif name in self.claims or name in self.evidence:
                spans_in.update(self.marked[name])
            elif bare(span.label) in PREMISES:
                self.left[f"{span.label} spans that support no claim"] += 1
            else:
                self.left[f"spans with the label {span.label} (see --claim-labels)"] += 1
        self.left["boundaries between two spans in one sentence"] += sum(count - 1 for count in spans_in.values())
        for described, attributes in self.standoff.attributes.items():
            self.left.update(f"{a} attributes" for a in attributes if (described, a) not in self.used_attributes)
