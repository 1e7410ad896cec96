"""What a node has been sent, in one file that changes whole or not at all."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from streetnose.edge.linux.durable import write_whole
from streetnose.edge.linux.problems import Problems
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import MALFORMED
from streetnose.protocol.release import KEY_SLOT, digest

FORMAT_VERSION = 1

_NAMES = ("releases.json", "releases-spare.json")
_UNSAVED = "the record of releases cannot be saved"


class Record:
    """Of one slot. The first five tell of its latest release."""

    def __init__(self, **saved: Any) -> None:
        self.counter = 0
        self.release = ""
        self.model = ""  # for the key's slot, the key
        self.state = ""
        self.reason = ""
        self.pending: dict[str, Any] | None = None  # the manifest, until it is carried out
        self.attempts = 0
        self.files: list[str] = []  # the last one runs
        # What node.toml named when they came. If that changes, someone on the spot has decided.
        self.configured: str | None = None
        self.probation: dict[str, Any] | None = None
        vars(self).update(saved)


def file_name(manifest: dict[str, Any]) -> str:
    return f"{manifest['sha256'][:32]}.{manifest['format']}"


class Ledger:
    def __init__(self, folder: Path, problems: Problems) -> None:
        self.folder = folder
        self.records: dict[str, Record] = {}
        self._problems = problems
        self._is_foreign = False
        paths = [folder / name for name in _NAMES]
        is_read = any(map(self._read, paths))
        with suppress(OSError):
            if not is_read and any(path.exists() for path in paths):
                cause = "it is damaged or newer, so node.toml's models and key apply"
                problems.report("the record of releases cannot be read", cause)

    def trusted_key(self, configured: str | None) -> str | None:
        """A node with no key in its configuration takes no release."""
        if not configured:
            return None
        record = self.records.get(KEY_SLOT)
        return record.model if record and record.configured == configured else configured

    def commit(self, slot: str, **changes: object) -> None:
        """Change a record on disk and in memory, or in neither."""
        is_new, record = slot not in self.records, self.records.setdefault(slot, Record(**changes))
        before = vars(record).copy()
        vars(record).update(changes)
        if not self.save():
            vars(record).update(before)
            if is_new:
                del self.records[slot]
            raise StreetnoseError("the node cannot write to its disk")

    def save(self) -> bool:
        """Then remove the files that nothing names. Say whether it worked."""
        # A copy, so that no other thread can change it between the digest and the writing.
        records = json.loads(json.dumps({slot: vars(own) for slot, own in self.records.items()}))
        content = {"version": FORMAT_VERSION, "digest": _digest(records), "slots": records}
        encoded = json.dumps(content).encode()
        try:
            if self._is_foreign:
                raise OSError("a newer release of streetnose wrote it")
            self.folder.mkdir(exist_ok=True)
            write_whole(self.folder / _NAMES[0], encoded)
        except OSError as error:
            self._problems.report(_UNSAVED, f"{error}; check the disk")
            return False
        self._problems.clear(_UNSAVED)
        with suppress(OSError):
            write_whole(self.folder / _NAMES[1], encoded)
            self._remove_unused()
        return True

    def _remove_unused(self) -> None:
        used = set(_NAMES)
        for record in self.records.values():
            used.update(record.files)
            if record.pending and "sha256" in record.pending:
                used.add(file_name(record.pending))
        for path in self.folder.iterdir():
            if path.name not in used:
                path.unlink()

    def _read(self, path: Path) -> bool:
        with suppress(OSError, *MALFORMED):
            content = json.loads(path.read_bytes())
            if content["digest"] == _digest(content["slots"]):
                self._is_foreign = content["version"] > FORMAT_VERSION
                if not self._is_foreign:
                    self.records = {slot: Record(**own) for slot, own in content["slots"].items()}
                    return True
        return False


def _digest(records: dict[str, Any]) -> str:
    return digest(json.dumps(records).encode())
