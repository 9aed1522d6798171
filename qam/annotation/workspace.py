"""The workspace: an append-only SQLite file that holds all there is to know about a campaign."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qam.errors import QamError, check_format_version
from qam.files.atomic import replacing
from qam.files.text import PathLike
from qam.resources import resource

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
DATABASE_FILE = "workspace.sqlite"


class Workspace:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self._connection = connection

    def rows(self, table: str, *columns: str) -> list[Any]:
        """Oldest first. Table and column names come from qam's code, never from users."""
        return self._connection.execute(f"SELECT {', '.join(columns)} FROM {table} ORDER BY rowid").fetchall()

    def append(self, table: str, rows: Iterable[Mapping[str, object]]) -> None:
        if rows := list(rows):
            columns = list(rows[0])
            values = ", ".join(f":{column}" for column in columns)
            self._connection.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})", rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's rows are stored, or none; and all of its reads see one state."""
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
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _connected(folder: Path, path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise QamError(
            f"{folder / DATABASE_FILE} cannot be used: {error}. Check the free space, or restore it from a copy."
        ) from None


@contextmanager
def create_workspace(folder: Path) -> Iterator[Workspace]:
    """The database appears only once the block has filled it."""
    with replacing(folder / DATABASE_FILE) as draft, _connected(folder, draft) as connection:
        connection.executescript(f"BEGIN; {resource('annotation', 'workspace.sql').read_text()}")
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for change in ("UPDATE", "DELETE"):
                connection.execute(
                    f"CREATE TRIGGER no_{change}_{table} BEFORE {change} ON {table} "
                    "BEGIN SELECT RAISE(ABORT, 'a workspace is append-only'); END"
                )
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        yield Workspace(folder, connection)
        connection.commit()


@contextmanager
def open_workspace(path: PathLike, *, writing: bool) -> Iterator[Workspace]:
    folder = Path(path)
    if not (folder / DATABASE_FILE).is_file():
        raise QamError(f"{folder} is not a workspace. Start one with `qam annotate init`, or name yours with -w.")
    with ExitStack() as held:
        if writing:
            held.enter_context(writing_lock(folder))
        connection = held.enter_context(_connected(folder, folder / DATABASE_FILE))
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if not version:
            raise QamError(f"{folder / DATABASE_FILE} is empty or not qam's. Restore it from a copy.")
        check_format_version(version, FORMAT_VERSION, f"The workspace {folder}")
        yield Workspace(folder, connection)
