"""Bring files, folders and tables into a corpus of documents."""

import dataclasses
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypedDict

from qam.corpus.folders import DOCUMENTS_FILE
from qam.corpus.schemes import SCHEME_FILE, read_scheme, scheme_for, scheme_to_json
from qam.errors import QamError
from qam.exchange.brat.labels import BratLabels
from qam.exchange.brat.reading import annotation_file, read_brat, readable_standoffs
from qam.files.atomic import cannot_write, exclusive, write_json
from qam.files.text import PathLike, as_paths
from qam.importing.appending import GrowingCorpus, Stored, text_hash
from qam.importing.metadata import Descriptions
from qam.importing.sources import METADATA_FILE, Source, check_sources, home_folder, is_table, sources_in
from qam.importing.tables import Columns, Entry
from qam.importing.topics import Topics
from qam.labels import Scheme
from qam.progress import progress
from qam.schema import Document

log = logging.getLogger(__name__)


class Duplicate(TypedDict):
    id: str
    same_as: str


class Failure(TypedDict):
    id: str
    error: str


class ImportSummary(TypedDict):
    """`documents` and `sentences` count what this import wrote, and `total` the documents that the corpus has now.

    `other_topics` counts the new documents that the corpus had under another topic already, by that topic. `moved`
    counts those that left `replace_topic`.
    """

    documents: int
    sentences: int
    replaced: int
    moved: int
    skipped: int
    total: int
    duplicates: list[Duplicate]
    other_topics: dict[str, int]
    failures: list[Failure]
    left_out: dict[str, int]


def import_documents(
    sources: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    topic: str | None = None,
    topic_column: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    metadata: PathLike | None = None,
    sentences: Literal["auto", "lines"] = "auto",
    replace: bool = False,
    replace_topic: str | None = None,
    id_prefix: str = "",
    claim_labels: Sequence[str] | None = None,
    link_labels: Sequence[str] | None = None,
    empty_is_annotated: bool = False,
    stances_on_topic: bool = False,
) -> ImportSummary:
    """Add text, Markdown, HTML, Word, PDF, brat or the rows of tables to the corpus `output`, and return a summary.

    `metadata` is a table that gives files their topic and metadata. With `sentences="lines"`, a line is a sentence.
    `replace` reads a changed document anew, unless it is annotated. `replace_topic` is a topic to correct: these
    documents leave it for their new one, with their annotations. A document that cannot be read stops no other, and
    is listed under "failures"; if none can be, this raises `QamError`.

    For brat, `empty_is_annotated` says that an empty .ann file means "no claims", and `stances_on_topic` that stances
    are on the topic even where a text has a major claim.

    >>> summary = qam.import_documents("essays", "essay-corpus", topic="Should we ban cars in city centres?")
    >>> summary["total"], summary["failures"]
    (3, [])
    """
    paths, folder, columns = as_paths(sources), Path(output), Columns(topic_column, id_column, text_column)
    if sentences not in ("auto", "lines"):
        raise QamError(f"Sentences cannot be found by {sentences!r}. Use 'auto' or 'lines'.")
    check_sources(paths, topic, columns, has_table=metadata is not None)
    _check_output(paths, folder)
    scheme = _scheme(paths, folder)
    labels = BratLabels.of(
        _names(claim_labels),
        _names(link_labels),
        empty_is_annotated=empty_is_annotated,
        stances_on_topic=stances_on_topic,
    )
    with _locked(folder):
        run = _Import(GrowingCorpus(folder), scheme or scheme_for(folder), labels, sentences == "lines", replace)
        listed = run.listed(paths, folder, topic, columns, None if metadata is None else Path(metadata))
        run.take(listed, id_prefix, replace_topic)
        summary = run.summary(paths)
        if scheme and not (folder / SCHEME_FILE).exists():
            write_json(folder / SCHEME_FILE, scheme_to_json(scheme))
        run.corpus.save()
    return summary


def _names(labels: Sequence[str] | None) -> list[str]:
    names = labels.split(",") if isinstance(labels, str) else labels or ()
    return [name.strip() for name in names if name.strip()]


def _check_output(paths: Sequence[Path], folder: Path) -> None:
    if folder.is_file() or (folder.suffix == ".jsonl" and not folder.is_dir()):
        raise QamError(f"{folder} names a file, and a corpus is a folder. Name the folder for {DOCUMENTS_FILE}.")
    for path in paths:
        if folder.resolve() == (path.parent if path.name.endswith(DOCUMENTS_FILE) else path).resolve():
            raise QamError(f"{path} is both the source and the corpus. Write the corpus to another folder.")


def _scheme(paths: Sequence[Path], folder: Path) -> Scheme | None:
    """The scheme that comes with an export or a corpus. It never takes the place of one that labels depend on."""
    homes = (path.parent if path.name.endswith(DOCUMENTS_FILE) else path for path in paths)
    file = next((home / SCHEME_FILE for home in homes if (home / SCHEME_FILE).is_file()), None)
    if file is None:
        return None
    scheme, own = read_scheme(file), scheme_for(folder)
    if not (folder / SCHEME_FILE).exists() and not any(folder.glob(f"*{DOCUMENTS_FILE}")):
        return scheme
    if scheme.names != own.names:
        log.warning("%s has other types than %s, which keeps its own. `qam validate` lists those.", file, folder)
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A folder that was made for an import that failed is removed again."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from None
    with exclusive(folder, f"Another process is importing into {folder}. Wait for it, and run the command again."):
        try:
            yield
        except BaseException:
            with suppress(OSError):
                if is_new and [file.name for file in folder.iterdir()] == [".lock"]:
                    (folder / ".lock").unlink()
                    folder.rmdir()
            raise


def _brat_text(source: Source) -> Path | None:
    file = source.content
    return file if isinstance(file, Path) and file.suffix.lower() == ".txt" and annotation_file(file).exists() else None


class _Import:
    def __init__(self, corpus: GrowingCorpus, scheme: Scheme, labels: BratLabels, lines: bool, replace: bool) -> None:
        self.corpus, self._scheme, self._labels, self._lines, self._replace = corpus, scheme, labels, lines, replace
        self._counts: Counter[str] = Counter()
        self._left_out: Counter[str] = Counter()
        self._duplicates: list[Duplicate] = []
        self._other_topics: Counter[str] = Counter()
        self._failures: list[Failure] = []
        self._seen: set[tuple[str, str]] = set()
        # The ids that each warning is about.
        self._warnings: dict[str, list[str]] = defaultdict(list)
        self._ids_by_file_name = {Path(name).name: name for name, _ in reversed(corpus.stored)}

    def listed(
        self, paths: Sequence[Path], folder: Path, topic: str | None, columns: Columns, metadata: Path | None
    ) -> list[Source]:
        of_files = Columns() if any(map(is_table, paths)) else columns
        table = metadata and Descriptions(metadata, of_files, needs_topic=topic is None and of_files is columns)
        listed = []
        for path in paths:
            try:
                listed += sources_in(path, folder, topic, columns, alone=len(paths) == 1)
            except QamError as error:
                self._failures.append({"id": path.as_posix(), "error": str(error)})
            if not table and (path / METADATA_FILE).is_file():
                log.warning("%s was passed over. To read it, add: --metadata %s", *[path / METADATA_FILE] * 2)
        if not table:
            return listed
        rows = zip(listed, table.rows_for(listed), strict=True)
        described = [found for source, its in rows for found in self._described(source, its, table)]
        self._warnings[f"Rows of {table.path} that name none of the sources"] += table.unused()
        return described

    def _described(self, source: Source, rows: Sequence[Entry], table: Descriptions) -> list[Source]:
        file = source.content
        if isinstance(file, Path) and is_table(file) and file.samefile(table.path):
            return []
        if rows:
            return [
                dataclasses.replace(source, topic=row.topic or source.topic, columns={**source.columns, **row.others})
                for row in rows
            ]
        if source.topic:
            self._warnings[f"Documents without a row in {table.path}"].append(source.id)
            return [source]
        self._fail(source, f"It has no row in {table.path}, and so no topic. Add a row, or give --topic too.")
        return []

    def _fail(self, source: Source, cause: str) -> None:
        place = source.place or str(source.content)
        names_it = isinstance(source.content, Path) and str(source.content.with_suffix("")) in cause
        self._failures.append({"id": source.id, "error": cause if names_it else f"{place}: {cause}"})

    def take(self, sources: Sequence[Source], id_prefix: str, replace_topic: str | None) -> None:
        splits_anew = self._lines and len(sources) == 1
        brat_texts = list(map(_brat_text, sources))
        self._labels.require_claims(readable_standoffs(filter(None, brat_texts)))
        topics = Topics(self.corpus.stored, sources, replace_topic)
        advice = "Topics that differ only in case or spacing are one. Read"
        self._warnings[advice] += [f"{typed!r} as {topic!r}" for typed, topic in topics.respelt.items()]
        with progress("Documents", len(sources)) as advance:
            for source, brat_text in zip(topics.sources, brat_texts, strict=True):
                try:
                    self._take(source, brat_text, id_prefix, splits_anew, topics)
                except QamError as error:
                    self._fail(source, str(error))
                advance()

    def _take(self, source: Source, brat_text: Path | None, id_prefix: str, splits_anew: bool, topics: Topics) -> None:
        if not source.id.strip():
            raise QamError("The id is empty. Fill it in.")
        prose, document = source.read(), None
        left_out = prose.left_out
        if brat_text:
            document, left_out = read_brat(
                brat_text, source.id, source.topic, self._scheme, self._labels, lines=self._lines
            )
            # An export's own values keep their types. Its table has them as text.
            document = dataclasses.replace(document, metadata={**source.columns, **document.metadata})
        elif isinstance(source.content, Document):
            document = source.document(prose)
        key = (self._name(id_prefix, (document or source).id, source.topic), source.topic)
        if outdated := topics.corrected_by(source, key[0]):
            self._move((key[0], outdated), source.topic)
        old = self.corpus.stored.get(key)
        is_open = old is not None and self._replace and not old.is_annotated and key not in self._seen
        if old and not is_open:
            self._skip(source, key, old, document.text if document else prose.text, document)
            return
        if old and not document and old.text_hash == text_hash(prose.text) and not splits_anew:
            # Mending one file of a folder must not move the sentences of the others.
            document = dataclasses.replace(self.corpus.document(old), metadata=source.columns)
        document = document or source.document(prose, lines=self._lines)
        if not document.sentences:
            raise QamError("It has no sentence, only markup, code or punctuation. Check the text.")
        kept = old.metadata if old else {}
        self._put(dataclasses.replace(document, id=key[0], metadata={**kept, **document.metadata}), old, left_out)
        for topic in () if old else topics.others(source, key[0]):
            twin = self.corpus.stored.get((key[0], topic))
            if twin and twin.text_hash == self.corpus.stored[key].text_hash:
                self._other_topics[topic] += 1

    def _name(self, id_prefix: str, name: str, topic: str) -> str:
        """A corpus may know a file by its whole path, where a new id has `~`."""
        whole = id_prefix + name.replace("~", home_folder().as_posix(), 1) if name.startswith("~/") else None
        return whole if whole and (whole, topic) in self.corpus.stored else (id_prefix + name).strip()

    def _move(self, key: tuple[str, str], topic: str) -> None:
        if key in self.corpus.stored:  # A document that is given twice has moved already.
            self.corpus.move(key, topic)
            self._counts["moved"] += 1

    def _skip(self, source: Source, key: tuple[str, str], old: Stored, text: str, document: Document | None) -> None:
        name, other = key[0], "If it is another document, import it with --id-prefix, such as: --id-prefix new/"
        if old.text_hash != text_hash(text):
            if key in self._seen:
                raise QamError(f"The id {name!r} occurs twice, with two texts. Give each document an id of its own.")
            if old.is_annotated:
                raise QamError(f"The corpus has {name!r} with another text. It is annotated, so it stays. {other}")
            raise QamError(f"The corpus has {name!r} with another text. If this corrects it, add --replace. {other}")
        self._counts["skipped"] += 1
        has_news = any(str(old.metadata.get(column, "")) != str(value) for column, value in source.columns.items())
        if key in self._seen:
            self._warnings["Documents that were given twice, and read once"].append(name)
        elif old.is_annotated and document and document.argument not in (None, self.corpus.document(old).argument):
            advice = (
                "Documents that keep the annotations that they have. To take the source's, import into a new corpus"
            )
            self._warnings[advice].append(name)
        elif old.is_annotated and (self._replace or has_news):
            self._warnings["Documents that are annotated, and so were not replaced"].append(name)
        elif not old.is_annotated and (has_news or (document and document.argument)):
            self._warnings["Known documents with new metadata or annotations, which --replace would take"].append(name)
        self._seen.add(key)

    def _put(self, document: Document, old: Stored | None, left_out: Counter[str]) -> None:
        self._seen.add(document.key)
        if old and document == self.corpus.document(old):
            self._counts["skipped"] += 1
            return
        self.corpus.put(document)
        self._counts["documents"] += 1
        self._counts["sentences"] += len(document.sentences)
        self._counts["replaced"] += old is not None
        self._left_out.update(left_out)
        if (twin := self.corpus.twin_of(document)) is not None:
            self._duplicates.append({"id": document.id, "same_as": twin})
        namesake = self._ids_by_file_name.get(Path(document.id).name, document.id)
        if not old and self._replace and namesake != document.id:
            advice = "Added, and replaced nothing. To replace a document, give its source as before"
            self._warnings[advice].append(f"{document.id} (the corpus has {namesake})")
        if not old and self.corpus.is_split:
            self._warnings[f"New in {DOCUMENTS_FILE}, and in no split until you run `qam split`"].append(document.id)

    def summary(self, paths: Sequence[Path]) -> ImportSummary:
        """Logs each failure and warning, or raises if no document could be read."""
        errors = [failure["error"] for failure in self._failures]
        if not any(self._counts[outcome] for outcome in ("documents", "moved", "skipped")):
            if len(errors) > 1:
                errors.insert(0, "No document could be read.")
            raise QamError("\n".join(errors) or f"{', '.join(map(str, paths))} holds no documents. Check the path.")
        for error in errors:
            log.warning("%s", error)
        for warning, names in self._warnings.items():
            if names:
                log.warning(
                    "%s: %s%s.",
                    warning,
                    ", ".join(names[:3]),
                    (f" and {len(names) - 3} more" if len(names) > 3 else ""),
                )
        return {
            "documents": self._counts["documents"],
            "sentences": self._counts["sentences"],
            "replaced": self._counts["replaced"],
            "moved": self._counts["moved"],
            "skipped": self._counts["skipped"],
            "total": len(self.corpus.stored),
            "duplicates": self._duplicates,
            "other_topics": dict(self._other_topics.most_common()),
            "failures": self._failures,
            "left_out": dict(self._left_out.most_common()),
        }
