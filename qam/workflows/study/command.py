"""Extract from many documents into tables. Each result is stored as it comes, so a second call resumes."""

import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from qam.errors import ModelUnavailable, QamError, check_format_version
from qam.files.atomic import exclusive, remove_drafts
from qam.files.tables import column_key
from qam.files.text import PathLike, as_paths
from qam.importing.sources import Source, list_sources
from qam.importing.tables import Columns, as_text
from qam.models.extract import Extractor
from qam.models.llm.settings import Model
from qam.models.predictors import ACCOUNT_FILE, report_account
from qam.progress import progress
from qam.reports.base.pages import check_page_name, is_own_page
from qam.reports.extraction.study import Found, write_study_page
from qam.schema import Argument, Document, Extraction, Stance
from qam.text.blocks import Prose, report_left_out
from qam.workflows.study.folder import STORE_FILE, StudyFolder, digest

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_CHARACTERS_AT_ONCE = 30_000
_CLAIM = ("claim", "claim_start", "claim_end", "claim_text", "stance")
_COLUMNS = {
    "documents": ("id", "topic", "status", "error", "sentences", "claims", "quadruplets", "language"),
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


def _summary(extraction: Extraction) -> dict[str, Any]:
    """What the tables need. The sentences that play no part are not kept."""

    def located(number: int) -> list[object]:
        sentence = extraction.sentences[number]
        return [number, sentence.start, sentence.end, sentence.plain]

    return {
        "sentences": len(extraction.sentences),
        "language": extraction.language,
        "unread": extraction.unread,
        "claims": [[[*located(c.sentence), c.stance], c.score] for c in extraction.claims],
        "quadruplets": [
            [[*located(q.claim), q.stance], located(q.evidence), q.type, q.score] for q in extraction.quadruplets
        ],
    }


def _status(summary: dict[str, Any] | None) -> str:
    if summary is None:
        return "error"
    return "not read" if summary["unread"] else "ok" if summary["claims"] else "none found"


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


def _found(number: int, topic: str, summary: dict[str, Any]) -> Found:
    claims = [
        (sentence, stance and Stance(stance), text, score)
        for (sentence, _, _, text, stance), score in summary["claims"]
    ]
    links = [((claim[0], evidence[0]), kind, score) for claim, evidence, kind, score in summary["quadruplets"]]
    argument = Argument(
        {sentence: stance for sentence, stance, _, _ in claims},
        {link: kind for link, kind, _ in links},
        {sentence: score for sentence, _, _, score in claims},
        {link: score for link, _, score in links},
    )
    return Found(number, topic.strip(), argument, {sentence: text for sentence, _, text, _ in claims})


class _Study:
    def __init__(
        self, documents: Sequence[Source], extractor: Extractor, thresholds: dict[str, Any], store: sqlite3.Connection
    ) -> None:
        self._documents = documents
        self._extractor, self._thresholds, self._store = extractor, thresholds, store
        self._settings = [extractor.fingerprint, thresholds]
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
        rows = [(self._keys[n], json.dumps(_summary(result))) for n, result in zip(waiting, found, strict=True)]
        with self._store:
            self._store.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    def _stored(self, number: int) -> Any:
        row = self._store.execute("SELECT result FROM results WHERE key = ?", (self._keys[number],)).fetchone()
        return row and json.loads(row[0])

    def write(self, folder: StudyFolder, theirs: Sequence[str]) -> Counter[str]:
        """`theirs` are the user's own columns. Returns how many documents have each status, and the other rows."""
        rows: dict[str, list[Sequence[object]]] = {name: [] for name in _COLUMNS}
        statuses: Counter[str] = Counter()
        read = []
        for number, source in enumerate(self._documents):
            first, last = [source.id, source.topic], [as_text(source.columns.get(name)) for name in theirs]
            result = None if number in self._errors else self._stored(number)
            status = _status(result)
            statuses[status.replace(" ", "_")] += 1
            if result is None or result["unread"]:
                reason, language = (result["unread"], result["language"]) if result else (self._errors[number], "")
                rows["documents"].append([*first, status, reason, "", "", "", language, *last])
                continue
            read.append(number)
            claims, quadruplets = result["claims"], result["quadruplets"]
            counts = result["sentences"], len(claims), len(quadruplets)
            rows["documents"].append([*first, status, "", *counts, result["language"], *last])
            link_scores = {claim[0]: [q[-1] for q in its] for claim, its in groupby(quadruplets, key=itemgetter(0))}
            for claim, claim_score in claims:
                scores = link_scores.get(claim[0], [])
                rows["claims"].append([*first, *claim, max(scores, default=""), len(scores), claim_score, *last])
            for claim, evidence, kind, score in quadruplets:
                rows["quadruplets"].append([*first, *claim, *evidence, kind, score, *last])
        folder.write(rows, read)
        return statuses + Counter(claims=len(rows["claims"]), quadruplets=len(rows["quadruplets"]))

    def forget_others(self) -> None:
        """The folder may be passed on, so it keeps no sentence of a document that has left the tables."""
        others = {key for (key,) in self._store.execute("SELECT key FROM results")} - set(self._keys.values())
        with self._store:
            self._store.executemany("DELETE FROM results WHERE key = ?", zip(others))

    def write_page(self, path: Path) -> None:
        documents = self._documents

        def found_in(number: int) -> Found:
            return _found(number, documents[number].topic, self._stored(number))

        def reopen(number: int) -> tuple[str, Extraction]:
            source, found = documents[number], found_in(number)
            prose = source.read()
            if self._key(source, prose) != self._keys[number]:
                raise QamError(f"{source.id} has changed since it was read. Run the command again.")
            return source.id, Extraction.of(replace(source.document(prose), argument=found.argument))

        reasons = {n: self._stored(n)["unread"] for n in range(len(documents)) if n not in self._errors}
        numbers = [number for number, reason in reasons.items() if not reason]
        topics = list(dict.fromkeys(documents[number].topic.strip() for number in numbers))
        asked = self._extractor.extract_many([""] * len(topics), topic=topics)
        read_as = {extraction.topic: extraction.topic_read_as for extraction in asked}
        unread, other_languages = len(documents) - len(numbers), Counter(filter(None, reasons.values()))
        write_study_page(
            path, map(found_in, numbers), read_as=read_as, unread=unread, reopen=reopen, other_languages=other_languages
        )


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

    `html` names a page on them all: how many argue each way on each topic, and the strongest claims in their texts.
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
        study = _Study(documents, extractor, thresholds, store)
        study.read()
        counts = study.write(tables, theirs)
        study.forget_others()
        if html:
            study.write_page(Path(html))
    report_account(extractor.account(), folder / ACCOUNT_FILE)
    report_left_out(study.left_out)
    if unread := counts["error"] + counts["not_read"]:
        log.warning("%d of the documents could not be read. %s says why.", unread, tables.tables["documents"])
    outcomes = {key: counts[key] for key in ("ok", "none_found", "not_read", "error", "claims", "quadruplets")}
    return {"documents": len(documents), "resumed": study.resumed, **outcomes}
