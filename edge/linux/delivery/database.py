"""SQLite as the outbox uses it: how a file is opened and copied, and what its errors mean."""

import sqlite3
from contextlib import closing
from pathlib import Path

from streetnose.edge.linux.durable import move_into_place

# SQLite quotes a damaged schema in its error, which Python then fails to decode.
FAULTS = (sqlite3.Error, OSError, UnicodeDecodeError)

# With an exclusive lock the log needs no shared-memory file, which would be written as well.
_SETTINGS = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = OFF;
    PRAGMA cache_size = -64;
    PRAGMA journal_size_limit = 2000000;
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def is_damage(error: Exception) -> bool:
    """Whether the content is at fault, so that trying again later cannot help."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in _DAMAGE or isinstance(error, UnicodeDecodeError)


def connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=0, check_same_thread=False)


def open_file(path: Path, is_damaged: bool = False) -> sqlite3.Connection:
    path.stat()  # or SQLite would make an empty one
    database = connect(path)
    try:
        # With this, SQLite also opens a file that has lost its end.
        database.executescript("PRAGMA writable_schema = ON;" * is_damaged + _SETTINGS)
    except FAULTS:
        database.close()
        raise
    return database


def copy_to(database: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    """Open a whole copy in a new file, or leave none."""
    draft = path.with_name("draft")
    try:
        for stale in (draft, Path(f"{draft}-journal"), Path(f"{path}-wal")):
            stale.unlink(missing_ok=True)
        with closing(connect(draft)) as copy:
            database.backup(copy)
            copy.executescript(_SETTINGS + "PRAGMA journal_mode = WAL")
        move_into_place(draft, path)
        return open_file(path)
    except FAULTS:
        # A copy that stayed behind would hand out the same numbers again.
        path.unlink(missing_ok=True)
        draft.unlink(missing_ok=True)
        raise
