"""The folder that holds a node's outbox files."""

import fcntl
import os
import re
from pathlib import Path

from streetnose.edge.linux.delivery.database import FAULTS, is_damage
from streetnose.edge.linux.delivery.outbox_file import OutboxFile
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.room import free_bytes
from streetnose.protocol.errors import StreetnoseError

# A file that is started with less room would soon fail in its turn.
MIN_FREE_BYTES = 4_000_000

_NAME = re.compile(r"outbox-(\d+)-([0-9a-f]+)\.db")


class InUseError(StreetnoseError):
    """Another node runs on the folder."""


class OutboxFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.unopened: set[str] = set()
        self._lock: int | None = None

    def claim(self) -> None:
        """Make the folder, and keep other nodes off it until `release` or the process's end."""
        self.path.mkdir(parents=True, exist_ok=True)
        if self._lock is not None:
            if os.path.samestat(os.fstat(self._lock), self.path.stat()):
                return
            self.release()
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.release()
            raise InUseError(f"a node is already running on {self.path}; stop it first") from None

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def listing(self) -> list[tuple[int, str, Path]]:
        """The number, id and path of each outbox file, oldest first."""
        found = ((_NAME.fullmatch(path.name), path) for path in self.path.iterdir())
        return sorted((int(name[1]), name[2], path) for name, path in found if name)

    def open_others(self, known: set[str], boot: str, problems: Problems) -> list[OutboxFile]:
        """A file that is beyond reading is set aside. One that may be read later stays."""
        opened, self.unopened = [], set()
        for _, outbox_id, path in self.listing():
            if outbox_id in known:
                continue
            subject = f"cannot open {path.name}"
            try:
                opened.append(OutboxFile.open(path, outbox_id, boot))
                problems.clear(subject)
            except (*FAULTS, StreetnoseError) as error:
                if not is_damage(error):
                    problems.report(subject, str(error))
                    self.unopened.add(outbox_id)
                    continue
                aside = path.rename(f"{path}.corrupt")
                if (log := Path(f"{path}-wal")).exists():
                    log.rename(f"{aside}-wal")
                problems.report(subject, f"it is corrupt ({error}), and set aside as {aside.name}")
        return opened

    def take_in(self, outbox: OutboxFile) -> None:
        if (free := free_bytes(self.path)) < MIN_FREE_BYTES:
            raise OSError(f"the disk is full, with {free // 1000} kB free")
        number = max((number for number, _, _ in self.listing()), default=0) + 1
        outbox.move_to(self.path / f"outbox-{number}-{outbox.id}.db")
