"""Extract from many documents into tables. Each result is stored as it comes, so a second call resumes."""

import json
import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from qam.corpus.document_files import document_to_json, parse_document
from qam.errors import ModelUnavailable, QamError, check_format_version
from qam.files.atomic import exclusive, remove_drafts
from qam.files.tables import column_key
from qam.files.text import PathLike, as_paths
from qam.importing.sources import Source, list_sources
from qam.importing.tables import Columns, as_text
from qam.labels import Scheme
from qam.models.base.languages import FOR_OTHER_LANGUAGES
from qam.models.extract import Extractor
from qam.models.llm.settings import Model
from qam.models.predictors import ACCOUNT_FILE, report_account
from qam.progress import progress
from qam.reports.base.models import model_words
from qam.reports.base.pages import check_page_name, is_own_page
from qam.schema import Document, Extraction, Side
from qam.text.blocks import Prose, report_left_out
from qam.text.copies import originals
from qam.workflows.study.command import study
from qam.workflows.study.folder import STORE_FILE, StudyFolder, digest
from qam.workflows.study.point_files import discard_outdated

log = logging.getLogger(__name__)

# Version 1 kept only the sentences that play a part. Its results are read anew.
FORMAT_VERSION = 2
_CHARACTERS_AT_ONCE = 30_000
_CLAIM = ("claim", "claim_start", "claim_end", "claim_text", "stance")
_COLUMNS = {
    "documents": (
        "id",
        "topic",
        "status",
        "error",
        "sentences",
        "claims",
        "quadruplets",
        "language",
        "side",
        "copy_of",
    ),
    "claims": ("id", "topic", *_CLAIM, "score", "evidence_count", "claim_score"),
    "quadruplets": (
        "id",
        "topic",
        *_CLAIM,
        "evidence",
        "evidence_start",
        "evidence_end",
        "evidence_text",
        "type",
        "score",
    ),
}


@contextmanager
def _store(folder: Path) -> Iterator[sqlite3.Connection]:
    """Results by a hash of all that decides them, so a changed text, topic or model is read anew."""
    path = folder / STORE_FILE
    try:
        with closing(sqlite3.connect(path)) as store:
            version = store.execute("PRAGMA user_version").fetchone()[0]
            check_format_version(version or FORMAT_VERSION, FORMAT_VERSION, str(path))
            store.execute("PRAGMA secure_delete = ON")
            store.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT NOT NULL)")
            store.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield store
    except sqlite3.Error as error:
        raise QamError(f"{path} cannot be used: {error}. Check the free space, or delete it to start anew.") from None


def _stored_form(extraction: Extraction) -> str:
    about = {name: getattr(extraction, name) for name in ("topic_read_as", "language", "unread", "side")}
    return json.dumps({"document": document_to_json(replace(extraction, metadata={})), **about})


def _restored(stored: str, name: str) -> Extraction:
    """Documents with the same text share a result, so it is given the `name` of the one that it is wanted for."""
    about = json.loads(stored)
    document = parse_document(about.pop("document"), Scheme("", ()), name)
    return Extraction.of(replace(document, id=name), **about | {"side": about["side"] and Side(about["side"])})


def _located(extraction: Extraction, number: int) -> list[object]:
    sentence = extraction.sentences[number]
    return [number, sentence.start, sentence.end, sentence.plain]


def _copies(read: Mapping[int, Extraction]) -> dict[int, int]:
    """The original of each copy, by their numbers. A form letter that someone turned round is her own."""
    by_topic: dict[str, list[int]] = defaultdict(list)
    for number, extraction in read.items():
        by_topic[extraction.topic].append(number)
    copies: dict[int, int] = {}
    for topic, numbers in by_topic.items():
        sides = [read[number].side for number in numbers]

        def may_repeat(one: int, other: int, sides: list[Side | None] = sides) -> bool:
            return {sides[one], sides[other]} != {Side.SUPPORT, Side.AGAINST}

        found = originals([read[number].text for number in numbers], topic, may_repeat)
        copies |= {number: numbers[first] for number, first in zip(numbers, found, strict=True) if first is not None}
    return copies


def _headers(theirs: Sequence[str]) -> dict[str, list[str]]:
    ours = {name for names in _COLUMNS.values() for name in names}
    renamed = []
    for name in theirs:
        is_taken = column_key(name) in ours
        while is_taken:
            name = f"input_{name}"
            is_taken = name in theirs
        renamed.append(name)
    return {table: [*columns, *renamed] for table, columns in _COLUMNS.items()}


class _Reading:
    def __init__(
        self, documents: Sequence[Source], extractor: Extractor, thresholds: dict[str, Any], store: sqlite3.Connection
    ) -> None:
        self._documents = documents
        self._extractor, self._thresholds, self._store = extractor, thresholds, store
        self._settings = [extractor.fingerprint, thresholds, FORMAT_VERSION]
        self._is_asked_anew = extractor.account() is not None
        self._keys: dict[int, str] = {}
        self._errors: dict[int, str] = {}
        self.resumed = 0
        self.left_out: Counter[str] = Counter()

    def read(self) -> None:
        waiting: dict[int, Document] = {}
        size = 0
        with progress("Documents", len(self._documents)) as advance:
            for number, source in enumerate(self._documents):
                try:
                    prose = source.read()
                except QamError as error:
                    named = str(source.content) if isinstance(source.content, Path) else source.id
                    self._errors[number] = str(error).replace(named, source.id)
                    advance()
                    continue
                self._keys[number] = self._key(source, prose)
                self.left_out += prose.left_out
                # A language model has a cache of its own, which also knows when each answer was given.
                if not self._is_asked_anew and self._stored(number):
                    self.resumed += 1
                    advance()
                    continue
                waiting[number] = source.document(prose)
                size += len(prose.text)
                if size >= _CHARACTERS_AT_ONCE:
                    self._extract(waiting)
                    advance(len(waiting))
                    waiting, size = {}, 0
            if waiting:
                self._extract(waiting)

    def _key(self, source: Source, prose: Prose) -> str:
        """One text has other sentences as Markdown, as a page's prose, or as a corpus stores it."""
        given = source.content
        split = (given.sentences, given.paragraphs, given.kinds) if isinstance(given, Document) else None
        return digest(*self._settings, source.topic, prose.text, split, [block.kind for block in prose.blocks])

    def _extract(self, waiting: dict[int, Document]) -> None:
        try:
            found = list(self._extractor.extract_many(list(waiting.values()), **self._thresholds))
        except ModelUnavailable:
            raise
        except Exception as error:  # Whatever a library makes of one document, it must not stop the others.
            for number, document in waiting.items():
                if len(waiting) > 1:
                    self._extract({number: document})
                else:
                    self._errors[number] = str(error) if isinstance(error, QamError) else repr(error)
            return
        rows = [(self._keys[n], _stored_form(result)) for n, result in zip(waiting, found, strict=True)]
        with self._store:
            self._store.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    def _stored(self, number: int) -> str | None:
        row = self._store.execute("SELECT result FROM results WHERE key = ?", (self._keys[number],)).fetchone()
        return row and str(row[0])

    def write(self, folder: StudyFolder, theirs: Sequence[str], model: str) -> Counter[str]:
        """`theirs` are the user's own columns. Returns how many documents have each status, and the other rows."""
        sources = self._documents
        results = {n: _restored(str(self._stored(n)), its.id) for n, its in enumerate(sources) if n not in self._errors}
        read = {number: result for number, result in results.items() if not result.unread}
        rows: dict[str, list[Sequence[object]]] = {name: [] for name in _COLUMNS}
        copies = _copies(read)
        for number, source in enumerate(sources):
            first, last = [source.id, source.topic], [as_text(source.columns.get(name)) for name in theirs]
            if number not in read:
                unread = results.get(number)
                status, why = ("not read", unread.unread) if unread else ("error", self._errors[number])
                rows["documents"].append(
                    [*first, status, why, "", "", "", unread.language if unread else "", "", "", *last]
                )
                continue
            found, evidence_of = read[number], read[number].by_claim()
            counts = len(found.sentences), len(found.claims), len(found.quadruplets)
            about = found.language, found.side or "", sources[copies[number]].id if number in copies else ""
            rows["documents"].append([*first, "ok" if found.claims else "none found", "", *counts, *about, *last])
            for sentence, stance, score in found.claims:
                claim, links = [*first, *_located(found, sentence), stance], evidence_of.get(sentence, [])
                rows["claims"].append([*claim, max((q.score for q in links), default=""), len(links), score, *last])
                rows["quadruplets"] += [[*claim, *_located(found, q.evidence), q.type, q.score, *last] for q in links]
        folder.write(rows, read, {"model": model, "read_as": {its.topic: its.topic_read_as for its in read.values()}})
        statuses = Counter(str(row[2]).replace(" ", "_") for row in rows["documents"])
        return statuses + Counter(claims=len(rows["claims"]), quadruplets=len(rows["quadruplets"]))

    def forget_others(self) -> None:
        """The folder may be passed on, so it keeps no sentence of a document that has left the tables."""
        others = {key for (key,) in self._store.execute("SELECT key FROM results")} - set(self._keys.values())
        with self._store:
            self._store.executemany("DELETE FROM results WHERE key = ?", zip(others))


def _readable(sources: Sequence[Source]) -> Iterator[Document]:
    for source in sources:
        with suppress(QamError):
            yield source.document(source.read())


def _without_the_page(documents: list[Source], page: Path) -> list[Source]:
    """An earlier run's page may lie in the folder that is read. Any other file of that name is the user's."""
    target = page.resolve()
    others = [d for d in documents if not (isinstance(d.content, Path) and d.content.resolve() == target)]
    if len(others) < len(documents) and not is_own_page(page):
        raise QamError(f"{page} is the input, and the page would replace it. Choose another name.")
    return others


def _write_page(folder: Path, html: Path, force: bool, device: str | None) -> None:
    try:
        study(folder, html=html, force=force, device=device)
    except QamError as error:
        raise QamError(
            f"The tables are written, but not the page. `qam study {folder} --html {html}` says: {error}"
        ) from None


def extract_documents(
    sources: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    topic: str | None = None,
    topic_column: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    model: Model | None = None,
    backbone: str | None = None,
    threshold: float | None = None,
    device: str | None = None,
    claim_threshold: float | None = None,
    html: PathLike | None = None,
    force: bool = False,
    format: str = "csv",
    dry_run: bool = False,
) -> dict[str, int]:
    """Read what `import_documents` reads, and write documents.csv, claims.csv and quadruplets.csv. Returns counts.

    `html` names the page that `study` writes on them.
    With the `format` "xlsx", the tables are workbooks. Called again, it resumes. Only `force` replaces tables that
    were edited, or that have the results of other documents. With `dry_run`, it only returns what
    `Extractor.estimate` says of a language model.

    >>> counts = qam.extract_documents("essays", "found", topic="Should we ban cars in city centres?")
    >>> counts["documents"], counts["error"]
    (3, 0)
    """
    folder = Path(output)
    paths = as_paths(sources)
    documents = list_sources(paths, folder, topic, Columns(topic_column, id_column, text_column))
    if html:
        documents = _without_the_page(documents, Path(html))
    check_page_name(html, force)
    theirs = list(dict.fromkeys(name for document in documents for name in document.columns))
    tables = StudyFolder(folder, _headers(theirs), format.lower(), paths, documents, force)
    tables.check()
    repeated = [key for (key, _), count in Counter((d.id, d.topic) for d in documents).items() if count > 1]
    if repeated:
        log.warning("%d ids occur more than once, such as %r. Each row is still read.", len(repeated), repeated[0])

    thresholds = {"threshold": threshold, "claim_threshold": claim_threshold}
    extractor = Extractor.load(model, backbone=backbone, device=device)
    if dry_run:
        return extractor.estimate(_readable(documents))
    extractor.extract("", topic="Any", **thresholds)  # A bad threshold is refused once, and not for each document.
    with exclusive(folder, f"Another process is writing to {folder}. Wait for it."), _store(folder) as store:
        remove_drafts(folder)
        reading = _Reading(documents, extractor, thresholds, store)
        reading.read()
        counts = reading.write(tables, theirs, model_words(model, extractor.account()))
        reading.forget_others()
        discard_outdated(folder)
    report_account(extractor.account(), folder / ACCOUNT_FILE)
    report_left_out(reading.left_out)
    if unread := counts["error"] + counts["not_read"]:
        remedy = f" {FOR_OTHER_LANGUAGES}" if counts["not_read"] and not extractor.account() else ""
        log.warning("%d of the documents could not be read. %s says why.%s", unread, tables.tables["documents"], remedy)
    if html:
        _write_page(folder, Path(html), force, device)
    outcomes = {key: counts[key] for key in ("ok", "none_found", "not_read", "error", "claims", "quadruplets")}
    return {"documents": len(documents), "resumed": reading.resumed, **outcomes}
