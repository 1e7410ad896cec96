"""Accept or refuse the releases that arrive. It runs in the courier's thread."""

from __future__ import annotations

import logging
import threading
from collections import deque
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.delivery.dispatch import Allowance
from streetnose.edge.linux.delivery.folder import MIN_FREE_BYTES
from streetnose.edge.linux.delivery.outbox import Outbox
from streetnose.edge.linux.events import Message, Receipt
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.room import free_bytes
from streetnose.edge.linux.signatures import verified
from streetnose.edge.linux.updates.download import Download
from streetnose.edge.linux.updates.ledger import Record, file_name
from streetnose.edge.linux.updates.slots import Slots
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.release import (
    CHECKING,
    CONFIRMED,
    KEY,
    KEY_SLOT,
    MAX_COUNTER_JUMP,
    MODEL,
    PROBATION,
    RECEIVING,
    REFUSED,
    decode_manifest,
    digest,
    fingerprint,
)

if TYPE_CHECKING:
    from streetnose.edge.linux.connection import Connection

log = logging.getLogger(__name__)

_SHOWN_REFUSALS = 4
_PROGRESS_STEPS = 10


class Receiver:
    def __init__(
        self,
        config: NodeConfig,
        slots: Slots,
        outbox: Outbox,
        has_read: threading.Event,
        problems: Problems,
    ) -> None:
        self._config, self._topics, self._problems = config, config.topics, problems
        self._slots, self._ledger = slots, slots.ledger
        self._outbox, self._has_read = outbox, has_read
        self._downloads: dict[str, Download] = {}
        self._refusals: deque[dict[str, str]] = deque(maxlen=_SHOWN_REFUSALS)
        self._unsigned: deque[str] = deque(maxlen=2000)
        self._verifications = Allowance(10, 100)
        self._must_subscribe = self._is_resumed = False
        self._superseded: list[Download] = []

    @property
    def key(self) -> str | None:
        return self._ledger.trusted_key(self._config.public_key)

    @property
    def is_busy(self) -> bool:
        """Whether `tick` has work that no message will announce."""
        return bool(self._downloads or (self._must_subscribe and self.key))

    def health(self) -> dict[str, Any]:
        releases = {}
        for slot, record in self._ledger.records.copy().items():
            releases[slot] = {key: getattr(record, key) for key in ("counter", "release", "state")}
            releases[slot]["model"] = (
                fingerprint(record.model) if slot == KEY_SLOT else record.model
            )
            releases[slot]["reason"] = record.reason
            if download := self._downloads.get(slot):
                percent = int(download.share * _PROGRESS_STEPS) * 100 // _PROGRESS_STEPS
                releases[slot]["reason"] = download.trouble or f"{percent}%"
        key = self.key and fingerprint(self.key)
        return {"key": key, "releases": releases, "refusals": list(self._refusals)}

    def begin(self) -> None:
        """A new connection."""
        self._must_subscribe = True
        self._superseded.clear()
        for download in self._downloads.values():
            download.begin()

    def tick(self, connection: Connection) -> None:
        if not self.key:
            return
        if not self._is_resumed:
            self._is_resumed = True
            for slot in list(self._ledger.records):
                self._proceed(slot)
        # Subscribing again brings the retained releases again.
        if self._must_subscribe and not self._verifications.seconds_to_next():
            self._must_subscribe = False
            connection.subscribe([self._topics.release("+")])
        while self._superseded:
            self._superseded.pop().leave(connection)
        for slot, download in list(self._downloads.items()):
            download.ask(connection)
            if download.share == 1:
                del self._downloads[slot]
                self._install(slot)

    def on_receipt(self, receipt: Receipt) -> None:
        for download in self._downloads.values():
            download.answered(receipt.number)

    def on_message(self, message: Message) -> None:
        folder, _, leaf = message.topic.rpartition("/")
        if self._topics.release("") == f"{folder}/":
            self._on_release(leaf, message.payload)
            return
        for slot, download in list(self._downloads.items()):
            before = int(download.share * _PROGRESS_STEPS)
            try:
                download.take(message.topic, message.payload)
            except OSError as error:
                self._superseded.append(self._downloads.pop(slot))
                self._slots.finish(slot, REFUSED, f"the node cannot store it ({error})")
            if int(download.share * _PROGRESS_STEPS) != before:
                self._slots.on_change()

    def _on_release(self, leaf: str, content: bytes) -> None:
        key, release = self.key, digest(content)
        if not (key and content) or any(
            r.release == release for r in self._ledger.records.values()
        ):
            return
        if leaf.startswith(KEY_SLOT) and leaf != f"{KEY_SLOT}-{fingerprint(key)}":
            return  # another link in the chain of keys
        if release in self._unsigned:
            return  # so that retained junk cannot use up every turn
        if not self._verifications.take():
            self._must_subscribe = True
            return
        try:
            manifest = decode_manifest(self._verified(release, content, key)) | {"signer": key}
            with self._slots.lock:
                self._accept(release, manifest)
        except StreetnoseError as error:
            if (refusal := {"release": release, "reason": str(error)}) not in self._refusals:
                self._refusals.append(refusal)
                self._problems.mention("refused a release", str(error))
            return
        for refusal in [own for own in self._refusals if own["release"] == release]:
            self._refusals.remove(refusal)
        affected = [manifest["slot"]]
        if manifest["action"] == KEY:
            self._must_subscribe, affected = True, list(self._ledger.records)
            self._unsigned.clear()
        for slot in affected:
            if slot in self._downloads:
                self._superseded.append(self._downloads.pop(slot))
            self._proceed(slot)
        self._slots.on_change()

    def _verified(self, release: str, content: bytes, key: str) -> bytes:
        try:
            return verified(content, key)
        except StreetnoseError:
            self._unsigned.append(release)
            raise

    def _accept(self, release: str, manifest: dict[str, Any]) -> None:
        """From here on its counter is spent, whatever becomes of it."""
        slot, counter = manifest["slot"], manifest["counter"]
        record = self._ledger.records.get(slot, Record())
        if manifest["node"] != self._topics.root:
            raise StreetnoseError("it is meant for another node")
        if counter <= record.counter:
            raise StreetnoseError(
                f"it is a replay: its counter {counter} is not above {record.counter}"
            )
        if counter > record.counter + MAX_COUNTER_JUMP:
            raise StreetnoseError(f"its counter {counter} is too far above {record.counter}")
        # Otherwise one that was signed on a forged counter could be kept to undo later ones.
        if record.release not in manifest["after"]:
            raise StreetnoseError("it was signed without knowledge of the node's latest release")
        change: dict[str, Any]
        if manifest["action"] == KEY:
            configured = self._config.public_key
            change = {"model": manifest["key"], "configured": configured, "state": CONFIRMED}
        else:
            change = {"model": manifest["model"], "pending": manifest, "state": RECEIVING}
        self._ledger.commit(slot, counter=counter, release=release, reason="", attempts=0, **change)
        log.info("accepted release %d for %s: %s", counter, slot, manifest["action"])

    def _proceed(self, slot: str) -> None:
        with self._slots.lock:
            record = self._ledger.records[slot]
            if not (manifest := record.pending):
                return
            is_running = self._slots.is_running(slot, manifest["model"])
            if manifest["signer"] != self.key:
                self._slots.finish(slot, REFUSED, "the key that signed it is no longer trusted")
            elif manifest["action"] != MODEL:
                if not is_running:
                    self._slots.finish(slot, CONFIRMED, "that model was not running")
                elif not record.files:
                    self._slots.finish(slot, REFUSED, "there is no earlier model to go back to")
                else:
                    self._install(slot)
            elif is_running:
                self._finish_as_running(slot, record)
            else:
                self._fetch(slot, record.release, manifest)

    def _finish_as_running(self, slot: str, record: Record) -> None:
        if record.probation:
            record.probation["release"] = record.release
        is_proven = not record.probation or record.probation["confirmed"]
        self._slots.finish(slot, CONFIRMED if is_proven else PROBATION, "it was running already")

    def _fetch(self, slot: str, release: str, manifest: dict[str, Any]) -> None:
        path = self._ledger.folder / file_name(manifest)
        try:
            if manifest["format"] == "onnx" and not find_spec("onnxruntime"):
                raise StreetnoseError("it is an ONNX file, and the node lacks the [onnx] extra")
            if not path.exists() and free_bytes(path) < manifest["size"] + 2 * MIN_FREE_BYTES:
                raise StreetnoseError("the node's disk is too full for it")
            self._downloads[slot] = Download(self._topics, release, manifest, path)
        except (OSError, StreetnoseError) as error:
            self._slots.finish(slot, REFUSED, str(error))

    def _install(self, slot: str) -> None:
        # Only now, since most runs of a node see no release.
        from streetnose.edge.linux.updates.installer import Installer

        record = self._ledger.records[slot]
        assert record.pending
        record.state = CHECKING
        self._slots.on_change()
        Installer(self._config, self._slots, self._outbox, self._has_read).start(record.pending)
