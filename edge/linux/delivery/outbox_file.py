"""The readings of one outbox id in SQLite: in a file, or in memory while no file can be written."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

from streetnose.edge.linux.delivery.database import FAULTS, connect, copy_to, is_damage, open_file
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.ranges import Ranges

FORMAT_VERSION = 1

# A commit writes whole pages, so small ones spare the card.
_SCHEMA = f"""
    PRAGMA page_size = 1024;
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE progress (only INTEGER PRIMARY KEY, content TEXT NOT NULL, crc INTEGER NOT NULL);
    CREATE TABLE readings (
        seq INTEGER PRIMARY KEY, message TEXT NOT NULL, crc INTEGER NOT NULL, moment REAL
    );
"""
_BATCH = 500
_PLAIN_PROGRESS = ("first", "last", "boot", "marks", "handover", "is_sealed")

Row = tuple[int, str, float | None]


class OutboxFile:
    def __init__(
        self, outbox_id: str, database: sqlite3.Connection | None, path: Path | None
    ) -> None:
        self.id, self.path = outbox_id, path
        self._connection = database
        self.first, self.last = 1, 0
        self.unsent = Ranges()
        # Made on an unsynchronised clock in this `boot`, and seen by nobody yet.
        self.correctable = Ranges()
        self.boot = ""
        self.marks: list[int] = []  # the lowest unsent number, at each step of its ageing
        self.handover: dict[str, Any] = {}  # what the next start or the next file goes on from
        self.is_sealed = False  # its last number is in doubt, so it takes no more
        self.is_frozen = False  # changes are not saved for now
        self.unreadable = Ranges()
        self.is_damaged = False
        self._saved = ""

    @classmethod
    def in_memory(cls) -> "OutboxFile":
        database = connect(":memory:")
        database.executescript(_SCHEMA)
        return cls(os.urandom(8).hex(), database, None)

    @classmethod
    def open(cls, path: Path, outbox_id: str, boot: str) -> "OutboxFile":
        was_cut_off = Path(f"{path}-wal").exists()
        opened = cls(outbox_id, None, path)
        try:
            opened._load()
            if opened.boot != boot:
                # A power cut can tear SQLite's log, which then loses its end without a word.
                opened.is_sealed |= was_cut_off
                opened.boot, opened.correctable = boot, Ranges()
            opened.is_sealed |= opened.is_damaged
            with suppress(*FAULTS):
                if opened.is_sealed:
                    opened.save()
        finally:
            opened.close()
        return opened

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def close(self) -> None:
        """A file opens again when it is needed."""
        if self._connection:
            self._connection.close()
            self._connection = None

    @property
    def _database(self) -> sqlite3.Connection:
        if not self._connection:
            assert self.path
            self._connection = open_file(self.path, self.is_damaged)
        return self._connection

    def move_to(self, path: Path) -> None:
        """Go on in a file. If that fails, nothing changes."""
        self.save()
        database = copy_to(self._database, path)
        self.close()
        self._connection, self.path = database, path

    def append(self, encode: Callable[[str, int], str], moment: float | None = None) -> int:
        """One commit, with all the progress so far. A `moment` makes the time correctable."""
        seq = self.last = self.last + 1
        self.unsent.add(seq, seq)
        if moment is not None:
            self.correctable.add(seq, seq)
        try:
            self._write([(seq, encode(self.id, seq), moment)])
            if not self.get(seq):
                raise sqlite3.DatabaseError("a reading cannot be read back")
        except FAULTS:
            self.drop(seq, seq)
            self.last -= 1
            raise
        return seq

    def get(self, seq: int) -> tuple[str, float | None] | None:
        """The message and its moment, or None if it is not there whole."""
        if not self.first <= seq <= self.last:
            return None
        row = self._row(
            "SELECT CAST(message AS BLOB), crc, moment FROM readings WHERE seq = ?", seq
        )
        if row and row[0] and row[1] == _checksum(seq, row[0]):
            return row[0].decode(), row[2]
        self.unreadable.add(seq, seq)
        self.is_damaged = True
        return None

    def correct(self, amend: Callable[[str, float], str]) -> None:
        """Rewrite every correctable message from its moment."""
        while self.correctable:
            first, last = self.correctable.runs[0]
            last = min(last, first + _BATCH)
            amended: list[Row] = []
            for seq in range(first, last + 1):
                if (row := self.get(seq)) and row[1] is not None:
                    amended.append((seq, amend(row[0], row[1]), None))
            self.settle(first, last, amended)

    def settle(self, first: int, last: int, amended: Iterable[Row] = ()) -> None:
        """Make these final. If that cannot be stored, they must not be sent."""
        before, self.correctable = (
            self.correctable,
            self.correctable.without(Ranges([(first, last)])),
        )
        try:
            self._write(amended)
        except FAULTS:
            self.correctable = before
            raise

    def drop(self, first: int, last: int) -> None:
        """Send these no more."""
        self.unsent.remove(first, last)
        self.correctable.remove(first, last)

    def delete_before(self, seq: int) -> None:
        if seq > self.first and not self.is_frozen:
            self.drop(self.first, seq - 1)
            self.first = seq
            with self._database:
                self._database.execute("DELETE FROM readings WHERE seq < ?", (seq,))
                self._write([])

    def save(self) -> None:
        if not self.is_frozen and self._progress() != self._saved:
            self._write([])

    def _write(self, rows: Iterable[Row]) -> None:
        progress = self._progress()
        with self._database:
            self._database.executemany(
                "REPLACE INTO readings VALUES (?, ?, ?, ?)",
                [(seq, text, _checksum(seq, text.encode()), moment) for seq, text, moment in rows],
            )
            self._database.execute(
                "REPLACE INTO progress VALUES (1, ?, ?)", (progress, crc32(progress.encode()))
            )
        self._saved = progress

    def _progress(self) -> str:
        runs = {"unsent": self.unsent.runs, "correctable": self.correctable.runs}
        plain = {key: getattr(self, key) for key in _PLAIN_PROGRESS}
        return json.dumps(plain | runs, separators=(",", ":"))

    def _load(self) -> None:
        try:
            database = self._database
        except FAULTS as error:
            if not is_damage(error):
                raise
            self.is_damaged = True
            database = self._database
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise StreetnoseError(f"its format version {version} is newer than this release's")
        # A reading that is added to a broken tree can vanish in it without any error.
        self.is_damaged |= self._row("PRAGMA quick_check(1)") != ("ok",)
        row = self._row("SELECT CAST(content AS BLOB), crc FROM progress")
        if row and row[0] and crc32(row[0]) == row[1]:
            progress = json.loads(row[0])
            for key in _PLAIN_PROGRESS:
                setattr(self, key, progress.get(key, getattr(self, key)))
            self.unsent = Ranges(progress["unsent"])
            self.correctable = Ranges(progress["correctable"])
            self._saved = self._progress()
            return
        query = "SELECT (SELECT min(seq) FROM readings), (SELECT max(seq) FROM readings)"
        first, last = database.execute(query).fetchone()
        self.first, self.last, self.is_damaged = first or 1, last or 0, True
        self.unsent.add(self.first, self.last)

    def _row(self, query: str, *values: int) -> Any:
        """None also where the file is damaged."""
        try:
            return self._database.execute(query, values).fetchone()
        except FAULTS as error:
            if not is_damage(error):
                raise
            return None


def _checksum(seq: int, message: bytes) -> int:
    """SQLite checks the structure of a file, but not the content of a row."""
    return crc32(message, seq & 0xFFFFFFFF)
