"""Extract from many documents into tables. Each result is stored as it comes, so a second call resumes."""

import hashlib
import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qam.corpus.source_tables import Columns, as_text
from qam.corpus.sources import Source, list_sources
from qam.errors import QamError, check_format_version
from qam.files.atomic import exclusive, remove_drafts
from qam.files.csv_output import csv_writer
from qam.files.prose.blocks import Prose, report_left_out
from qam.files.tables import column_key
from qam.files.text import PathLike, as_paths
from qam.progress import progress
from qam.reports.pages import check_page_name, is_own_page
from qam.reports.study_page import Found, write_study_page
from qam.schema import Document, Extraction, ScoredClaim, ScoredQuadruplet, Stance, extraction_of

if TYPE_CHECKING:
    from qam.models.extract import Extractor

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_STORE_FILE = ".extractions.sqlite"
_CHARACTERS_AT_ONCE = 30_000
_CLAIM = ("claim", "claim_start", "claim_end", "claim_text", "stance")
_COLUMNS = {
    "documents": ("id", "topic", "status", "error", "sentences", "claims", "quadruplets"),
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
    path = folder / _STORE_FILE
    try:
        with closing(sqlite3.connect(path)) as store:
            version = store.execute("PRAGMA user_version").fetchone()[0]
            check_format_version(version or FORMAT_VERSION, FORMAT_VERSION, str(path))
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
        "claims": [[[*located(c.sentence), c.stance], c.score] for c in extraction.claims],
        "quadruplets": [
            [[*located(q.claim), q.stance], located(q.evidence), q.type, q.score] for q in extraction.quadruplets
        ],
    }


def _found(number: int, topic: str, summary: dict[str, Any]) -> Found:
    claims, texts = [], {}
    for (sentence, _, _, text, stance), score in summary["claims"]:
        claims.append(ScoredClaim(sentence, stance and Stance(stance), score))
        texts[sentence] = text
    quadruplets = [
        ScoredQuadruplet(claim, evidence, stance and Stance(stance), kind, score)
        for (claim, *_, stance), (evidence, *_), kind, score in summary["quadruplets"]
    ]
    return Found(number, topic.strip(), claims, quadruplets, texts)


class _Study:
    def __init__(self, extractor: "Extractor", thresholds: dict[str, Any], store: sqlite3.Connection) -> None:
        self._extractor, self._thresholds, self._store = extractor, thresholds, store
        self._settings = [extractor.fingerprint, thresholds]
        self._keys: dict[int, str] = {}
        self._errors: dict[int, str] = {}
        self.resumed = 0
        self.left_out: Counter[str] = Counter()

    def read(self, documents: Sequence[Source]) -> None:
        waiting: dict[int, Document] = {}
        size = 0
        with progress("Documents", len(documents)) as advance:
            for number, source in enumerate(documents):
                try:
                    prose = source.read()
                except QamError as error:
                    self._errors[number] = str(error)
                    advance()
                    continue
                self._keys[number] = self._key(source, prose)
                self.left_out += prose.left_out
                if self._stored(number):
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
        split = source.content.sentences if isinstance(source.content, Document) else bool(prose.blocks)
        return hashlib.sha256(json.dumps([*self._settings, source.topic, prose.text, split]).encode()).hexdigest()

    def _extract(self, waiting: dict[int, Document]) -> None:
        try:
            found = list(self._extractor.extract_many(list(waiting.values()), **self._thresholds))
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

    def write(self, documents: Sequence[Source], folder: Path) -> Counter[str]:
        counts: Counter[str] = Counter()
        theirs = list(dict.fromkeys(name for document in documents for name in document.columns))
        ours = {name for names in _COLUMNS.values() for name in names}
        renamed = [f"input_{name}" if column_key(name) in ours else name for name in theirs]
        with ExitStack() as files:
            write_document, write_claim, write_quadruplet = (
                files.enter_context(csv_writer(folder / f"{name}.csv", [*columns, *renamed]))
                for name, columns in _COLUMNS.items()
            )
            for number, document in enumerate(documents):
                first, last = [document.id, document.topic], [as_text(document.columns.get(name)) for name in theirs]
                if number in self._errors:
                    write_document([*first, "error", self._errors[number], "", "", "", *last])
                    counts["error"] += 1
                    continue
                result = self._stored(number)
                claims, rows = result["claims"], result["quadruplets"]
                link_scores = {claim[0]: [row[-1] for row in its] for claim, its in groupby(rows, key=itemgetter(0))}
                status = "ok" if claims else "none found"
                write_document([*first, status, "", result["sentences"], len(claims), len(rows), *last])
                for claim, claim_score in claims:
                    scores = link_scores.get(claim[0], [])
                    write_claim([*first, *claim, max(scores, default=""), len(scores), claim_score, *last])
                for claim, evidence, kind, score in rows:
                    write_quadruplet([*first, *claim, *evidence, kind, score, *last])
                counts.update({status.replace(" ", "_"): 1, "claims": len(claims), "quadruplets": len(rows)})
        return counts

    def write_page(self, documents: Sequence[Source], path: Path) -> None:
        def found_in(number: int) -> Found:
            return _found(number, documents[number].topic, self._stored(number))

        def reopen(number: int) -> tuple[str, Extraction]:
            source, found = documents[number], found_in(number)
            prose = source.read()
            if self._key(source, prose) != self._keys[number]:
                raise QamError(f"{source.id} has changed since it was read. Run the command again.")
            return source.id, extraction_of(source.document(prose), found.quadruplets, found.claims)

        numbers = [number for number in range(len(documents)) if number not in self._errors]
        topics = list(dict.fromkeys(documents[number].topic.strip() for number in numbers))
        asked = self._extractor.extract_many([""] * len(topics), topic=topics)
        read_as = {extraction.topic: extraction.topic_read_as for extraction in asked}
        write_study_page(path, map(found_in, numbers), read_as=read_as, unread=len(self._errors), reopen=reopen)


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
    model: PathLike | None = None,
    backbone: str | None = None,
    threshold: float | None = None,
    device: str | None = None,
    claim_threshold: float | None = None,
    html: PathLike | None = None,
    force: bool = False,
) -> dict[str, int]:
    """Read what `import_documents` reads, and write documents.csv, claims.csv and quadruplets.csv. Returns counts.

    `html` names a page on them all: how many argue each way on each topic, and the strongest claims in their texts.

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
    tables = [folder / f"{name}.csv" for name in _COLUMNS]
    if {table.resolve() for table in tables} & {path.resolve() for path in paths}:
        raise QamError(f"The tables in {folder} would replace the input. Choose another folder.")
    if folder.is_file() or (any(table.exists() for table in tables) and not (folder / _STORE_FILE).exists()):
        raise QamError(f"{folder} already has files that `qam extract` would replace. Choose another folder.")
    repeated = [key for (key, _), count in Counter((d.id, d.topic) for d in documents).items() if count > 1]
    if repeated:
        log.warning("%d ids occur more than once, such as %r. Each row is still read.", len(repeated), repeated[0])

    from qam.models.extract import Extractor

    thresholds = {"threshold": threshold, "claim_threshold": claim_threshold}
    extractor = Extractor.load(model, backbone=backbone, device=device)
    extractor.extract("", topic="Any", **thresholds)  # A bad threshold is refused once, and not for each document.
    with exclusive(folder, f"Another process is writing to {folder}. Wait for it."), _store(folder) as store:
        remove_drafts(folder)
        study = _Study(extractor, thresholds, store)
        study.read(documents)
        counts = study.write(documents, folder)
        if html:
            study.write_page(documents, Path(html))
    report_left_out(study.left_out)
    if counts["error"]:
        log.warning("%d documents could not be read. %s says why.", counts["error"], tables[0])
    outcomes = {key: counts[key] for key in ("ok", "none_found", "error", "claims", "quadruplets")}
    return {"documents": len(documents), "resumed": study.resumed, **outcomes}
