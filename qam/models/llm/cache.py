"""The answers that a server has given, kept so that none is paid for twice. It holds no request but as a hash."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from platformdirs import user_cache_path

from qam.errors import ModelUnavailable


def key_of(*deciding: object) -> str:
    return hashlib.sha256(json.dumps(deciding).encode()).hexdigest()


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    """A connection for each use, so that threads and processes can share the file."""
    path = user_cache_path("qam") / "llm-answers.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, entry TEXT NOT NULL)")
            yield connection
    except (sqlite3.Error, OSError) as error:
        raise ModelUnavailable(f"{path} cannot be used: {error}. Check the free space, or delete it.") from None


def recall(key: str) -> Any:
    with _opened() as cache:
        row = cache.execute("SELECT entry FROM answers WHERE key = ?", (key,)).fetchone()
    return row and json.loads(row[0])


def keep(key: str, entry: object) -> None:
    with _opened() as cache:
        cache.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, json.dumps(entry)))
