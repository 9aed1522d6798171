"""The workspace: an append-only SQLite file that holds all there is to know about a campaign."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qam.errors import QamError, check_format_version
from qam.files.atomic import cannot_write, replacing
from qam.files.text import PathLike
from qam.resources import resource

log = logging.getLogger(__name__)

FORMAT_VERSION = 5
DATABASE_FILE = "workspace.sqlite"

# What turns the version before into each version. No stored row changes.
_MIGRATIONS = {
    2: """
        ALTER TABLE corpora ADD COLUMN format_version INTEGER NOT NULL DEFAULT 1;
        ALTER TABLE items ADD COLUMN format_version INTEGER NOT NULL DEFAULT 1;
        ALTER TABLE answers ADD COLUMN batch INTEGER;
        ALTER TABLE answers ADD COLUMN weighed TEXT;
    """,
    3: """
        ALTER TABLE schemes ADD COLUMN guidelines TEXT NOT NULL DEFAULT '{}';
        ALTER TABLE answers ADD COLUMN seconds REAL NOT NULL DEFAULT 0;
        ALTER TABLE answers ADD COLUMN draft TEXT NOT NULL DEFAULT '';
        ALTER TABLE referrals ADD COLUMN by_audit INTEGER NOT NULL DEFAULT 0;
    """,
    4: """
        ALTER TABLE schemes ADD COLUMN former TEXT NOT NULL DEFAULT '{}';
        ALTER TABLE corpora ADD COLUMN asks TEXT;
        ALTER TABLE people ADD COLUMN redone INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE answers ADD COLUMN account INTEGER;
    """,
    5: """
        CREATE TABLE models (
            seq INTEGER PRIMARY KEY, name TEXT NOT NULL, settings TEXT NOT NULL, account TEXT NOT NULL,
            at TEXT DEFAULT CURRENT_TIMESTAMP
        );
        CREATE TABLE choices (
            seq INTEGER PRIMARY KEY, document TEXT NOT NULL, topic TEXT NOT NULL, at TEXT DEFAULT CURRENT_TIMESTAMP
        );
    """,
}
_OWN_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '*[^a-z]*'"
_RESTORE = "Restore it from a copy."
# By SQLite's primary result code. Any other error leaves the file sound, so it must not advise restoring it.
_REMEDIES = {
    sqlite3.SQLITE_CORRUPT: f"It is damaged. {_RESTORE}",
    sqlite3.SQLITE_NOTADB: f"It is damaged. {_RESTORE}",
    sqlite3.SQLITE_ERROR: f"It is not as qam left it. {_RESTORE}",
    sqlite3.SQLITE_BUSY: "Close the program that has it open, and run the command again.",
    sqlite3.SQLITE_READONLY: "Nothing stored was lost. Make the folder and its files writable, or work on a copy.",
    sqlite3.SQLITE_CANTOPEN: "Nothing stored was lost. Check the permissions of the folder, and the free space.",
}
_OTHER_REMEDY = "Nothing stored was lost. Check the free space, and run the command again."


class Workspace:
    def __init__(self, folder: Path, connection: sqlite3.Connection, *, writing: bool = True) -> None:
        self.folder = folder
        self.writing = writing
        self._connection = connection

    def rows(self, table: str, *columns: str) -> list[Any]:
        """Oldest first. Table and column names come from qam's code, never from users."""
        return list(self.each_row(table, *columns))

    def each_row(self, table: str, *columns: str) -> Iterator[Any]:
        return self._connection.execute(f"SELECT {', '.join(columns)} FROM {table} ORDER BY rowid")

    def last_row(self, table: str) -> int:
        return int(self._connection.execute(f"SELECT coalesce(max(rowid), 0) FROM {table}").fetchone()[0])

    def timed_answers(self) -> Iterator[tuple[str, str, float]]:
        """Item, person and seconds."""
        return self._connection.execute("SELECT item, person, seconds FROM answers WHERE seconds AND label IS NOT NULL")

    def began(self) -> dict[str, str]:
        """By person, when they joined, in UTC."""
        return dict(self._connection.execute("SELECT name, min(at) FROM people GROUP BY name"))

    def last_answers(self) -> dict[str, str]:
        """By person, when their latest label was stored, in UTC."""
        return dict(
            self._connection.execute("SELECT person, max(at) FROM answers WHERE label NOT NULL GROUP BY person")
        )

    def outside_changes(self) -> int:
        """A number that changes whenever another command has written."""
        return int(self._connection.execute("PRAGMA data_version").fetchone()[0])

    def append(self, table: str, rows: Iterable[Mapping[str, object]]) -> None:
        if rows := list(rows):
            columns = list(rows[0])
            values = ", ".join(f":{column}" for column in columns)
            self._connection.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})", rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's rows are stored, or none; and all of its reads see one state. Blocks may nest."""
        if self._connection.in_transaction:
            yield
            return
        with self._connection:
            self._connection.execute("BEGIN")
            yield


@contextmanager
def writing_lock(folder: Path) -> Iterator[None]:
    """Commands that change a workspace take turns. The system frees the lock of one that is killed."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another qam command on %s to finish.", folder)
        lock.acquire()
    except OSError as error:
        raise cannot_write(folder, error) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _connected(folder: Path, path: PathLike) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            yield connection
    except sqlite3.Error as error:
        # The low byte of an extended result code is the primary one.
        remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _OTHER_REMEDY)
        raise QamError(f"{folder / DATABASE_FILE} cannot be used: {error}. {remedy}") from None


def _checked_version(workspace: Workspace, connection: sqlite3.Connection) -> int:
    """SQLite reads a last page that is cut short as if it ended in zeros, and so loses rows without a word."""
    path = workspace.folder / DATABASE_FILE
    with workspace.transaction():
        version, page_size, verdict = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("user_version", "page_size", "quick_check")
        )
        if path.stat().st_size % page_size or verdict != "ok":
            raise QamError(f"{path} is damaged: it was cut off, or a part of it was overwritten. {_RESTORE}")
    if not version:
        raise QamError(f"{path} is empty or not qam's. {_RESTORE}")
    check_format_version(version, FORMAT_VERSION, f"The workspace {workspace.folder}")
    return int(version)


def _forbid_changes(connection: sqlite3.Connection) -> None:
    for (table,) in connection.execute(_OWN_TABLES).fetchall():
        for change in ("UPDATE", "DELETE"):
            connection.execute(
                f"CREATE TRIGGER IF NOT EXISTS no_{change}_{table} BEFORE {change} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'a workspace is append-only'); END"
            )


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    steps = "".join(script for target, script in _MIGRATIONS.items() if target > version)
    connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION};")
    _forbid_changes(connection)
    connection.commit()


@contextmanager
def create_workspace(folder: Path) -> Iterator[Workspace]:
    """The database appears only once the block has filled it."""
    with replacing(folder / DATABASE_FILE) as draft, _connected(folder, draft) as connection:
        connection.executescript(f"BEGIN; {resource('annotation', 'workspace.sql').read_text()}")
        _forbid_changes(connection)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        yield Workspace(folder, connection)
        connection.commit()


@contextmanager
def open_workspace(path: PathLike, *, writing: bool, keep_lock: bool = True) -> Iterator[Workspace]:
    """Without `keep_lock`, the caller takes the `writing_lock` for each write."""
    folder = Path(path)
    if not (folder / DATABASE_FILE).is_file():
        raise QamError(f"{folder} is not a workspace. Start one with `qam annotate init`, or name yours with -w.")
    with ExitStack() as lock, ExitStack() as held:
        if writing:
            lock.enter_context(writing_lock(folder))
        connection = held.enter_context(_connected(folder, folder / DATABASE_FILE))
        version = _checked_version(Workspace(folder, connection), connection)
        if version < FORMAT_VERSION and not writing:
            # A command that only reads leaves the file as it is, and migrates a copy in memory.
            stored, connection = connection, held.enter_context(_connected(folder, ":memory:"))
            stored.backup(connection)
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version < FORMAT_VERSION:
            _migrate(connection, version)
        if not keep_lock:
            lock.close()
        yield Workspace(folder, connection, writing=writing)
