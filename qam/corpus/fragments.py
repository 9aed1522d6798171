"""Labelled sentences and pairs without their context: what `--extra` adds to a corpus."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from qam.corpus.entries import fold_keys, parse_stance
from qam.corpus.iam.files import read_claim_rows
from qam.corpus.overlap import text_key
from qam.errors import QamError
from qam.files.text import PathLike, read_json
from qam.labels import Scheme, fold
from qam.schema import Argument, Document, Stance

log = logging.getLogger(__name__)

_JSON_SUFFIXES = (".jsonl", ".json")
_IAM_SUFFIXES = (".txt", ".tsv")
_TRUTHS = {**dict.fromkeys(("true", "1", "1.0", "yes"), True), **dict.fromkeys(("false", "0", "0.0", "no"), False)}


class LoneSentence(NamedTuple):
    topic: str
    text: str
    is_claim: bool
    stance: Stance | None = None
    article: str = ""


class Pair(NamedTuple):
    """A claim, and a sentence that is or is not evidence for it. The topic is empty where it is unknown."""

    topic: str
    claim: str
    sentence: str
    is_evidence: bool
    stance: Stance | None = None
    type: str | None = None
    article: str = ""


@dataclass(frozen=True)
class Fragments:
    sentences: list[LoneSentence] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.sentences) + len(self.pairs)

    def __add__(self, other: "Fragments") -> "Fragments":
        return Fragments(self.sentences + other.sentences, self.pairs + other.pairs)

    def without(self, documents: Sequence[Document]) -> "Fragments":
        """Those that share neither an article nor any text with `documents`."""
        articles = {document.id for document in documents}
        texts = {text_key(sentence) for document in documents for sentence in document.plain}

        def unseen(article: str, *sentences: str) -> bool:
            return article not in articles and texts.isdisjoint(map(text_key, sentences))

        return Fragments(
            [row for row in self.sentences if unseen(row.article, row.text)],
            [row for row in self.pairs if unseen(row.article, row.claim, row.sentence)],
        )


def fragments_of(documents: Iterable[Document]) -> Fragments:
    """Their distinct sentences and labelled pairs."""
    sentences: dict[tuple[str, str], LoneSentence] = {}
    pairs: dict[Pair, None] = {}
    for document in documents:
        topic, texts, article = document.topic, document.plain, document.id
        for text in texts:
            sentences.setdefault((topic, text), LoneSentence(topic, text, False, None, article))
        for claim, stance in (document.argument or Argument()).claims.items():
            sentences[topic, texts[claim]] = LoneSentence(topic, texts[claim], True, stance, article)
        for q in document.labels:
            pairs[Pair(topic, texts[q.claim], texts[q.evidence], True, q.stance, q.type, article)] = None
    return Fragments(list(sentences.values()), list(pairs))


def read_fragments(places: Sequence[PathLike], scheme: Scheme) -> Fragments:
    """Read files, and the files in folders. docs/formats.md describes them."""
    found = Fragments()
    for path in (path for place in places for path in _files(Path(place))):
        if path.suffix.lower() in _IAM_SUFFIXES:
            found.sentences.extend(LoneSentence(*row) for row in read_claim_rows(path))
            continue
        entries = read_json(path)
        for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
            row = _parse(entry, f"{path}, row {number}")
            found.pairs.append(row) if isinstance(row, Pair) else found.sentences.append(row)
    strangers = sorted({pair.type for pair in found.pairs if pair.type and not scheme.find(pair.type)})
    if strangers:
        log.warning("The extra files have types that the scheme lacks, and these are ignored: %s", ", ".join(strangers))
    claims = {text_key(row.text): row for row in found.sentences if row.stance}

    def completed(pair: Pair) -> Pair:
        claim = claims.get(text_key(pair.claim))
        if claim:
            pair = pair._replace(
                topic=pair.topic or claim.topic,
                stance=pair.stance or claim.stance,
                article=pair.article or claim.article,
            )
        return pair._replace(type=scheme.find(pair.type) if pair.type else None)

    return Fragments(found.sentences, [completed(pair) for pair in found.pairs])


def _files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    files = sorted(
        path
        for path in place.iterdir()
        if path.suffix.lower() in (*_JSON_SUFFIXES, *_IAM_SUFFIXES) and not path.name.startswith(".")
    )
    if not files:
        raise QamError(f"{place} has no .jsonl or .txt file of sentences or pairs. See docs/formats.md.")
    return files


def _parse(entry: Any, where: str) -> LoneSentence | Pair:
    values = fold_keys(entry) if isinstance(entry, dict) else {}

    def text(key: str, *, required: bool = False) -> str:
        value = values.get(key)
        if isinstance(value, list | dict) or (required and not (isinstance(value, str) and value.strip())):
            raise QamError(
                f"{where}: {key!r} is missing or is not text. A row is a sentence (topic, sentence, is_claim) or "
                "a pair (claim, evidence); see docs/formats.md."
            )
        return "" if value is None else str(value).strip()

    def truth(key: str) -> bool:
        if fold(text(key)) not in _TRUTHS:
            raise QamError(f"{where}: {key!r} is {values.get(key)!r}. Write true or false.")
        return _TRUTHS[fold(text(key))]

    stance = parse_stance(text("stance"))
    if stance is None and text("stance") not in ("", "0"):
        raise QamError(f'{where}: the stance is {text("stance")!r}. Write "1" for Support or "-1" for Against.')
    if "claim" not in values:
        topic, sentence = text("topic", required=True), text("sentence", required=True)
        return LoneSentence(topic, sentence, truth("is_claim"), stance, text("article_id"))
    named = "evidence" in values
    is_evidence = True if named and "is_evidence" not in values else truth("is_evidence")
    claim, sentence = text("claim", required=True), text("evidence" if named else "sentence", required=True)
    return Pair(text("topic"), claim, sentence, is_evidence, stance, text("type") or None, text("article_id"))
