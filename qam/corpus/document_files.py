"""Document files: JSON Lines, with a document on each line. docs/documents.md describes them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from qam.corpus.entries import (
    as_whole_number,
    fold_keys,
    parse_given_stance,
    parse_index,
    parse_type,
)
from qam.errors import QamError, check_format_version, suggest
from qam.files.atomic import refuse_existing, replacing
from qam.files.text import PathLike
from qam.labels import Scheme, fold, names_in
from qam.schema import Argument, Document, Link, Sentence, Stance

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_KEYS = ("format_version", "id", "topic", "text", "metadata", "sentences", "claims", "links")


def _objects(entry: dict[str, Any], key: str, where: str) -> Iterator[tuple[str, dict[str, Any]]]:
    values = entry.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise QamError(f"{where}: {key!r} must be a list of objects. See docs/documents.md.")
    return ((f"{where}, {key}[{index}]", value) for index, value in enumerate(values))


def _score(entry: dict[str, Any], where: str) -> float:
    score = entry["score"]
    if type(score) not in (int, float) or not 0 <= score <= 1:
        raise QamError(f"{where}: the score is {score!r}. Write a number from 0 to 1.")
    return float(score)


def _parse_argument(entry: dict[str, Any], count: int, scheme: Scheme, where: str) -> Argument | None:
    claims: dict[int, Stance | None] = {}
    links: dict[Link, str | None] = {}
    claim_scores: dict[int, float] = {}
    link_scores: dict[Link, float] = {}
    for place, claim in _objects(entry, "claims", where):
        index = parse_index(claim.get("sentence"), "sentence", count, place)
        stance = parse_given_stance(claim.get("stance"), place)
        if claims.setdefault(index, stance) != stance:
            raise QamError(f"{place}: sentence {index} is a claim twice, with two stances. Keep one.")
        if claim.get("score") is not None:
            claim_scores[index] = _score(claim, place)
    for place, link in _objects(entry, "links", where):
        index, evidence = (parse_index(link.get(role), role, count, place) for role in ("claim", "evidence"))
        kind = parse_type(link.get("type"), scheme, place)
        if index not in claims:
            raise QamError(f"{place}: sentence {index} is not among the 'claims'. Add it there, or remove the link.")
        if links.setdefault((index, evidence), kind) != kind:
            raise QamError(f"{place}: claim {index} has evidence {evidence} twice, with two types. Keep one.")
        if link.get("score") is not None:
            link_scores[index, evidence] = _score(link, place)
    return None if entry.get("claims") is None else Argument(claims, links, claim_scores, link_scores)


def _without_line_breaks(text: str) -> str:
    # The space is the only printable white space. Most sentences have no other, and this test is the quicker.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def _parse_sentences(entry: dict[str, Any], text: str, where: str) -> Iterator[tuple[Sentence, int, str | None]]:
    previous_end = 0
    for place, sentence in _objects(entry, "sentences", where):
        start, end = as_whole_number(sentence.get("start")), as_whole_number(sentence.get("end"))
        paragraph = as_whole_number(sentence.get("paragraph") or 0)
        kind, plain = sentence.get("kind"), sentence.get("plain")
        if type(start) is not int or type(end) is not int or type(paragraph) is not int:
            raise QamError(f"{place}: 'start', 'end' and 'paragraph' must be whole numbers.")
        if not previous_end <= start <= end <= len(text):
            raise QamError(
                f"{place}: the offsets {start} to {end} are out of order, or outside the text of {len(text)} "
                "characters. To change a text, correct its source and run `qam import --replace`."
            )
        if not isinstance(kind, str | None) or not isinstance(plain, str | None):
            raise QamError(f"{place}: 'kind' and 'plain' must be text. Put them in quotes, or leave them out.")
        written, previous_end = text[start:end], end
        yield Sentence(written, start, end, _without_line_breaks(written) if plain is None else plain), paragraph, kind


def parse_document(written: Any, scheme: Scheme, where: str, *, labelled: bool = True) -> Document:
    """Keys that the format lacks join the metadata, so that no command drops them."""
    if not isinstance(written, dict):
        raise QamError(f"{where}: expected an object with id, topic, text and sentences. Is this a document file?")
    entry = fold_keys(written)
    check_format_version(entry.get("format_version", FORMAT_VERSION), FORMAT_VERSION, where)
    for key in ("id", "topic", "text", "sentences"):
        if key not in entry:
            raise QamError(f"{where}: {key!r} is missing. `qam import` makes documents of texts and tables.")
    name, topic, text, metadata = entry["id"], entry["topic"], entry["text"], entry.get("metadata") or {}
    name = as_whole_number(name) if isinstance(name, float) else name
    if not isinstance(name, str | int) or not isinstance(topic, str) or not isinstance(text, str):
        raise QamError(f"{where}: 'id', 'topic' and 'text' must be text. Put them in quotes.")
    where = f"{where} ({name})"
    if not isinstance(metadata, dict):
        raise QamError(f"{where}: 'metadata' must be an object, with a key for each column.")
    others = {key: value for key, value in written.items() if key.strip().casefold() not in _KEYS}
    parsed = list(_parse_sentences(entry, text, where))
    return Document(
        id=str(name).strip(),
        topic=topic.strip(),
        text=text,
        sentences=tuple(sentence for sentence, _, _ in parsed),
        paragraphs=tuple(paragraph for _, paragraph, _ in parsed),
        kinds=tuple(kind for _, _, kind in parsed),
        metadata=others | metadata,
        argument=_parse_argument(entry, len(parsed), scheme, where) if labelled else None,
    )


def warn_of_edited_texts(documents: Iterable[Document], path: Path) -> None:
    if edited := [document.id for document in documents if _cuts_a_word(document)]:
        log.warning(
            "%s: a sentence ends inside a word in %d document(s), such as %r. If the text was edited, its offsets no "
            "longer fit: undo that, correct the source, and run `qam import --replace`.",
            *(path, len(edited), edited[0]),
        )


def _cuts_a_word(document: Document) -> bool:
    """Only Latin letters tell: other scripts may have no spaces."""
    around_ends = (document.text[sentence.end - 1 : sentence.end + 1] for sentence in document.sentences)
    return any(len(pair) == 2 and pair.isalpha() and pair.isascii() for pair in around_ends)


def _sentence_to_json(sentence: Sentence, paragraph: int, kind: str | None) -> dict[str, Any]:
    entry: dict[str, Any] = {"start": sentence.start, "end": sentence.end, "paragraph": paragraph}
    if kind:
        entry["kind"] = kind
    # Stored, so that what models and annotators read never changes with a later version's idea of markup.
    if sentence.plain != _without_line_breaks(sentence.text):
        entry["plain"] = sentence.plain
    return entry


def document_to_json(document: Document) -> dict[str, Any]:
    argument = document.argument or Argument()
    claims = [
        {"sentence": claim, "stance": stance}
        | ({"score": argument.claim_scores[claim]} if claim in argument.claim_scores else {})
        for claim, stance in sorted(argument.claims.items())
    ]
    links = [
        {"claim": link[0], "evidence": link[1], "type": kind}
        | ({"score": argument.link_scores[link]} if link in argument.link_scores else {})
        for link, kind in sorted(argument.links.items())
    ]
    return {
        "format_version": FORMAT_VERSION,
        "id": document.id,
        "topic": document.topic,
        "text": document.text,
        "metadata": dict(document.metadata),
        "sentences": list(map(_sentence_to_json, document.sentences, document.paragraphs, document.kinds)),
        "claims": None if document.argument is None else claims,
        "links": links,
    }


def document_line(document: Document) -> bytes:
    """pydantic writes JSON several times as fast as the standard library. NaN in the metadata becomes null."""
    try:
        return to_json(document_to_json(document), inf_nan_mode="null") + b"\n"
    except PydanticSerializationError as error:
        raise QamError(
            f"The document {document.id!a} cannot be written as JSON ({error}). Check its id and its metadata."
        ) from None


def write_documents(path: PathLike, documents: Iterable[Document], *, force: bool = False) -> None:
    """Write a document file. One that exists is replaced only with `force`.

    >>> documents = qam.read_documents("sample/qam")[:2]
    >>> qam.write_documents("two.documents.jsonl", documents)
    >>> qam.read_documents("two.documents.jsonl") == documents
    True
    """
    refuse_existing(Path(path), force)
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        file.writelines(map(document_line, documents))


def metadata_columns(documents: Iterable[Document], asked: str | Sequence[str] | None, corpus: PathLike) -> list[str]:
    """The columns that a user named, as the documents spell them."""
    present = list(dict.fromkeys(name for document in documents for name in document.metadata))
    chosen = []
    for name in names_in(asked):
        matches = [name] if name in present else [column for column in present if fold(column) == fold(name)]
        if not matches:
            remedy = suggest(name, present) if present else "It has none, so leave --metadata out."
            raise QamError(f"{corpus} has no metadata column {name!r}. {remedy}")
        chosen.append(matches[0])
    return list(dict.fromkeys(chosen))
