"""Every reading is stored here before it is published.

An id and a number are never used twice. Whenever a file can no longer vouch for its last number,
the readings go on under a new id, and the old file is still sent from until it expires.
"""

import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from streetnose.edge.interfaces import Clock
from streetnose.edge.linux.delivery.database import FAULTS
from streetnose.edge.linux.delivery.folder import InUseError, OutboxFolder
from streetnose.edge.linux.delivery.outbox_file import OutboxFile
from streetnose.edge.linux.problems import Problems
from streetnose.protocol.backfill import MAX_SEQ, is_outbox_id
from streetnose.protocol.messages import Reading, encode, format_time
from streetnose.protocol.model_file import MALFORMED
from streetnose.protocol.ranges import Ranges

log = logging.getLogger(__name__)

MAX_UNSENT_IN_MEMORY = 65_000
MAX_SENT_IN_MEMORY = 1440

_AGE_STEPS = 30
_RETRY_READINGS = 10
_YOUNG = 1440  # readings
_MAX_LISTED = 50
_UNSAVED = "readings are held in memory only"


class Place(NamedTuple):
    outbox: str
    seq: int


class Outbox:
    """A reading that the broker has taken is kept until `keep` more have been made.

    Counting readings makes that independent of the clock. Unsent ones never expire.
    """

    def __init__(
        self, folder: Path, keep: int, clock: Clock, boot: str, problems: Problems
    ) -> None:
        """`boot` is new whenever the machine has started."""
        self.added = self.lost = 0
        self.is_dated = False  # whether the latest reading's clock was synchronised
        self._folder, self._clock, self._boot = OutboxFolder(folder), clock, boot
        self._problems = problems
        self._steps = min(keep, _AGE_STEPS)
        self._step_readings = -(-keep // self._steps)
        self._lock = threading.RLock()
        self._files: dict[str, OutboxFile] = {}
        self._retry_in = self._failures = 0
        with suppress(*FAULTS):  # `_store` reports it
            self._open_files()
        files = list(reversed(self._files.values()))
        fresh = {"made": 0, "client": os.urandom(8).hex(), "memory": None}
        self._handover: dict[str, Any] = next((f.handover for f in files if f.handover), fresh)
        self._inherited = files[0] if files else None
        if files and not files[0].is_sealed:
            self._current = files[0]
        else:
            self._start_anew()
            self._store()

    @property
    def memory(self) -> Any:
        """What came with the latest reading."""
        return self._handover["memory"]

    @property
    def client(self) -> str:
        """A random name that outlasts the ids."""
        return str(self._handover["client"])

    @property
    def id(self) -> str:
        return self._current.id

    def close(self) -> None:
        with self._lock:
            self.is_stored()
            for file in self._files.values():
                with suppress(*FAULTS):
                    file.save()
                file.close()
            self._files = {}
            self._folder.release()

    def add(self, reading: Reading, memory: Any = None, goes_now: bool = False) -> Place:
        """`memory` is stored with it. One that `goes_now` will have no chance of a correction."""
        synced = reading.fields["clock_synced"]
        moment = None if synced or goes_now else reading.moment
        with self._lock:
            self.added, self.is_dated = self.added + 1, synced
            made = self._handover["made"] + 1
            self._handover = self._handover | {"made": made, "memory": memory}
            if synced:
                self._correct_times()
            if self._current.is_damaged:
                self._start_anew()
            try:
                seq = self._append(reading, moment)
            except FAULTS as error:
                log.warning("the outbox failed, and goes on under a new id: %s", error)
                # Files that keep failing young must not pile up.
                self._failures = self._failures + 1 if self._current.last < _YOUNG else 1
                self._retry_in = min(_RETRY_READINGS * (self._failures - 1) ** 2, _YOUNG)
                self._problems.report(_UNSAVED, f"{error}; check the disk")
                self._start_anew()
                seq = self._append(reading, moment)
            self._store()
            self._tidy(is_a_step=made % self._step_readings == 0)
            return Place(self.id, seq)

    def release(self, place: Place) -> str | None:
        """The message, which never changes from now on. None if it cannot be read."""
        with self._lock, self._tolerant():
            if not (file := self._files.get(place.outbox)):
                return None
            if place.seq in file.correctable and self._clock.is_synced():
                self._correct_times()
            if place.seq in file.correctable:
                # Its followers too, to spare a commit for each.
                file.settle(place.seq, place.seq + 100)
            if row := file.get(place.seq):
                return row[0]
            self.lost += place.seq in file.unsent
            file.drop(place.seq, place.seq)
            self._report_damage(file)
        return None

    def peek(self, place: Place) -> str | None:
        with self._lock, suppress(*FAULTS, KeyError):
            if row := self._files[place.outbox].get(place.seq):
                return row[0]
        return None

    def latest(self, count: int, step: int, after: Place | None) -> list[Place]:
        """Every so many of the last readings, oldest first and up to the very last."""
        places: list[Place] = []
        with self._lock:
            for file in reversed(self._files.values()):
                is_the_end = after is not None and after.outbox == file.id
                first = max(
                    file.first, file.last - count + 1, after.seq + 1 if after and is_the_end else 1
                )
                places += [Place(file.id, seq) for seq in range(file.last, first - 1, -step)]
                count -= file.last - first + 1
                if is_the_end or count <= 0:
                    break
        return places[::-1]

    def acknowledge(self, place: Place) -> None:
        """This is saved with the next reading. A crash before then only sends it again."""
        with self._lock:
            if file := self._files.get(place.outbox):
                file.drop(place.seq, place.seq)

    def is_unsent(self, place: Place) -> bool:
        with self._lock:
            return place.outbox in self._files and place.seq in self._files[place.outbox].unsent

    def unsent(self) -> dict[str, Ranges]:
        with self._lock:
            return {key: Ranges(own.unsent.runs) for key, own in self._files.items() if own.unsent}

    def backlog(self) -> int:
        return sum(own.count() for own in self.unsent().values())

    def awaits_clock(self) -> bool:
        with self._lock:
            waiting = any(own.correctable for own in self._files.values())
        return waiting and not self._clock.is_synced()

    def is_stored(self) -> bool:
        """Whether all that is unsent is on disk, after one more try."""
        with self._lock:
            if any(own.unsent and not own.path for own in self._files.values()):
                self._retry_in = 0
                self._store()
            return not any(own.unsent and not own.path for own in self._files.values())

    def held(self) -> list[dict[str, Any]]:
        with self._lock:
            files = [own for own in self._files.values() if own.first <= own.last]
            return [{"id": own.id, "first": own.first, "last": own.last} for own in files][
                -_MAX_LISTED:
            ]

    def gone(self, outbox_id: str, wanted: Ranges) -> Ranges:
        with self._lock:
            if not (file := self._files.get(outbox_id)):
                return Ranges() if outbox_id in self._folder.unopened else wanted
            readable = Ranges([(file.first, file.last)]).without(file.unreadable)
        return wanted.without(readable)

    def compare(self, published: bytes) -> None:
        """Check a reading that the broker has kept against ours of that number.

        If they differ, the file is an older copy, as on a card that was written from an image.
        """
        with self._lock, self._tolerant(), suppress(*MALFORMED):
            fields = json.loads(published)
            outbox_id, seq = fields["outbox"], fields["seq"]
            if file := self._files.get(outbox_id):
                ours = file.get(seq)
                if file.last < seq < MAX_SEQ or (ours and json.loads(ours[0]) != fields):
                    self._renumber(file)
            elif self._inherited and is_outbox_id(outbox_id):  # it came after the copy was made
                self._renumber(self._inherited)
            self._inherited = None

    def _renumber(self, copy: OutboxFile) -> None:
        if copy is not self._current and not copy.unsent:
            return
        log.warning("the outbox %s is an older copy, so readings go on under a new id", copy.id)
        self._start_anew()
        copy.is_frozen = True  # on disk they stay in the copy until they are in the new file
        moving = Ranges(copy.unsent.runs)
        while moving:
            seq = moving.pop_lowest()
            if row := copy.get(seq):
                moment = row[1] if seq in copy.correctable else None
                self._current.append(partial(_renumbered, row[0]), moment)
        for first, last in reversed(copy.unsent.runs.copy()):
            copy.last = first - 1 if last == copy.last else copy.last
            copy.drop(first, last)
        self._retry_in = 0
        self._store()
        copy.save()

    def _append(self, reading: Reading, moment: float | None) -> int:
        self._current.handover = self._handover
        return self._current.append(reading.encode, moment)

    def _start_anew(self) -> None:
        for file in self._files.values():
            file.is_sealed = True
        self._current = OutboxFile.in_memory()
        self._current.boot, self._current.handover = self._boot, self._handover
        self._files[self._current.id] = self._current

    def _open_files(self) -> None:
        self._folder.claim()
        found = self._folder.open_others(set(self._files), self._boot, self._problems)
        for file in found:
            self._report_damage(file)
        self._files = {own.id: own for own in found} | self._files

    def _store(self) -> None:
        """Put on disk whatever is not, also a file that was deleted while it was open."""
        self._retry_in -= 1
        if self._retry_in >= 0:
            return
        try:
            files = [own for own in self._files.values() if not (own.path and own.path.exists())]
            if files or self._folder.unopened:
                self._open_files()
                self._retry_in = _RETRY_READINGS if self._folder.unopened else 0
            for file in files:
                if file.is_open:
                    self._folder.take_in(file)
                elif file is not self._current:
                    self.lost += self._files.pop(file.id).unsent.count()
            for file in self._files.values():
                file.is_frozen = False
            self._problems.clear(_UNSAVED)
        except (*FAULTS, InUseError) as error:
            self._problems.report(_UNSAVED, f"{error}; check {self._folder.path}")
            self._retry_in = _RETRY_READINGS

    def _tidy(self, is_a_step: bool) -> None:
        for file in list(self._files.values()):
            with suppress(*FAULTS):
                lowest_unsent = file.unsent.runs[0][0] if file.unsent else file.last + 1
                if not file.path:
                    needless = min(lowest_unsent, file.last - MAX_SENT_IN_MEMORY + 1)
                    before = file.unsent.count()
                    file.delete_before(max(needless, file.last - MAX_UNSENT_IN_MEMORY + 1))
                    self.lost += before - file.unsent.count()
                if is_a_step:
                    file.marks.append(lowest_unsent)
                    if len(file.marks) > self._steps:
                        file.delete_before(file.marks.pop(0))
                if file is not self._current:
                    file.handover = {} if self._current.path else file.handover
                    file.save()
            if file is not self._current and file.path:
                file.close()  # there may be more of them than a process can keep open
            if file is not self._current and file.first > file.last and not file.is_frozen:
                self._files.pop(file.id).close()
                with suppress(OSError):
                    if file.path:
                        file.path.unlink()

    def _correct_times(self) -> None:
        def amend(message: str, moment: float) -> str:
            time = format_time(self._clock.utc(moment))
            return encode(json.loads(message) | {"time": time, "clock_synced": True})

        for file in self._files.values():
            with suppress(*FAULTS):  # they wait for the disk
                file.correct(amend)

    def _report_damage(self, file: OutboxFile) -> None:
        if file.is_damaged:
            cause = "it is set aside, and what can be read of it is still sent; check the disk"
            self._problems.report(f"the outbox {file.id} is corrupt", cause)

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
            self._problems.clear("cannot read the outbox")
        except FAULTS as error:
            self._problems.report("cannot read the outbox", f"{error}; check the disk")


def _renumbered(message: str, outbox_id: str, seq: int) -> str:
    return encode(json.loads(message) | {"outbox": outbox_id, "seq": seq})
