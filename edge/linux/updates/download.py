"""Fetch a release's chunks from the broker, which retains each on a topic of its own."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streetnose.protocol.release import CHUNK_BYTES, digest
from streetnose.protocol.topics import Topics

if TYPE_CHECKING:
    from streetnose.edge.linux.connection import Connection

# Subscribing to a few at a time keeps a thin link free for readings.
_AT_ONCE = 4
_FIRST_WAIT_SECONDS, _LAST_WAIT_SECONDS = 1.0, 60.0


class Download:
    """The file itself shows what has come, so a restart goes on where it stopped."""

    def __init__(self, topics: Topics, release: str, manifest: dict[str, Any], path: Path) -> None:
        self.release, self.manifest = release, manifest
        self._altered: set[int] = set()
        self._path = path
        path.touch()
        with path.open("r+b") as file:
            file.truncate(manifest["size"])
            self._missing = {
                topics.chunk(release, number): number
                for number, wanted in enumerate(manifest["chunks"])
                if digest(file.read(CHUNK_BYTES)) != wanted
            }
        self._subscribed: set[str] = set()
        self.begin()

    @property
    def share(self) -> float:
        return 1 - len(self._missing) / len(self.manifest["chunks"])

    @property
    def trouble(self) -> str:
        numbers = ", ".join(map(str, sorted(self._altered)[:10]))
        return numbers and f"refused as altered or truncated: chunk {numbers}"

    def begin(self) -> None:
        """A new connection."""
        self._subscribed.clear()
        self._unanswered: set[int] = set()
        self._heard_at, self._wait = time.monotonic(), _FIRST_WAIT_SECONDS

    def ask(self, connection: Connection) -> None:
        # An unanswered subscription is queued behind chunks, so the link is slow and not lossy.
        if not self._unanswered and time.monotonic() > self._heard_at + self._wait:
            self._wait = min(2 * self._wait, _LAST_WAIT_SECONDS)
            for topic in self._subscribed & self._missing.keys():
                self._missing[topic] = self._missing.pop(topic)  # others get their turn first
            self.leave(connection)
        for topic in self._subscribed - self._missing.keys():
            self._subscribed.remove(topic)
            connection.unsubscribe(topic)
        for topic in self._missing:
            if len(self._subscribed) >= _AT_ONCE:
                break
            if topic not in self._subscribed:
                self._subscribed.add(topic)
                self._unanswered.add(connection.subscribe([topic]))

    def leave(self, connection: Connection) -> None:
        while self._subscribed:
            connection.unsubscribe(self._subscribed.pop())

    def answered(self, number: int) -> None:
        if number in self._unanswered:
            self._unanswered.remove(number)
            self._heard_at = time.monotonic()

    def take(self, topic: str, chunk: bytes) -> None:
        if (number := self._missing.get(topic)) is None or not chunk:
            return
        if len(chunk) > CHUNK_BYTES or digest(chunk) != self.manifest["chunks"][number]:
            self._altered.add(number)
            return
        with self._path.open("r+b") as file:
            file.seek(number * CHUNK_BYTES)
            file.write(chunk)
            if len(self._missing) == 1:
                file.flush()
                os.fsync(file.fileno())
        del self._missing[topic]
        self._altered.discard(number)
        self._heard_at, self._wait = time.monotonic(), _FIRST_WAIT_SECONDS
