"""Carry out a release whose file has come, in a thread that lets the readings go on."""

import logging
import threading
import time
from functools import partial
from typing import Any

from streetnose.edge.core.predictor import Predictor
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.delivery.outbox import Outbox
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.room import available_memory
from streetnose.edge.linux.updates.history import History
from streetnose.edge.linux.updates.ledger import file_name
from streetnose.edge.linux.updates.slots import CRASHES, Slots
from streetnose.edge.linux.updates.trial import try_model
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.release import CONFIRMED, MODEL, REFUSED, digest

log = logging.getLogger(__name__)

SPARE_MEMORY_BYTES = 20_000_000
_STOPPING_SECONDS = 30

_one_at_a_time = threading.Lock()


class Installer:
    def __init__(
        self, config: NodeConfig, slots: Slots, outbox: Outbox, has_read: threading.Event
    ) -> None:
        """`has_read` is set once this run has stored a reading."""
        self._config, self._slots, self._outbox, self._has_read = config, slots, outbox, has_read
        self._ledger = slots.ledger

    def start(self, manifest: dict[str, Any]) -> None:
        threading.Thread(target=self._run, args=(manifest,), daemon=True).start()

    def _run(self, manifest: dict[str, Any]) -> None:
        if not self._config.hardware.sniff:
            self._has_read.wait()  # until then, the age of the outbox's history is unknown
        record = self._ledger.records[manifest["slot"]]
        try:
            with _one_at_a_time:
                with self._slots.lock:
                    if record.pending is not manifest:
                        return
                    if record.attempts >= CRASHES:
                        raise StreetnoseError(f"the node died {CRASHES} times while loading it")
                    record.attempts += 1
                    self._ledger.save()
                self._install(manifest)
        except InterruptedError:  # the service is being stopped, which is not the model's fault
            with self._slots.lock:
                record.attempts -= record.pending is manifest
                self._ledger.save()
            time.sleep(_STOPPING_SECONDS)
            self.start(manifest)
        except Exception as error:  # a model can raise anything
            reason = str(error) if isinstance(error, StreetnoseError) else repr(error)
            with self._slots.lock:
                if record.pending is manifest:
                    log.warning("refused the release for %s: %s", manifest["slot"], reason)
                    self._slots.finish(manifest["slot"], REFUSED, reason[:500])

    def _install(self, manifest: dict[str, Any]) -> None:
        slots, slot = self._slots, manifest["slot"]
        record = self._ledger.records[slot]
        seconds, is_a_rollback = 0.01, manifest["action"] != MODEL
        if is_a_rollback:
            new, files = slots.previous(slot)
            switch = partial(slots.step_back, slot, new, files)
        else:
            new, seconds = self._tried(manifest)
            switch = partial(slots.advance, new, file_name(manifest))
        history = None
        if new and not new.model.instants:
            history = History(self._outbox, new, self._config.period)
            history.follow(seconds)
        with slots.lock:
            if record.pending is not manifest:
                return
            if is_a_rollback and not slots.is_running(slot, manifest["model"]):
                slots.finish(slot, CONFIRMED, "the node has gone back by itself")
                return
            if history:
                history.follow(seconds)
            switch()
        log.info("%s is now predicted by %s", slot, new.model.id if new else "no model")

    def _tried(self, manifest: dict[str, Any]) -> tuple[Predictor, float]:
        name = file_name(manifest)
        path = self._ledger.folder / name
        if digest(path.read_bytes(), 64) != manifest["sha256"]:
            raise StreetnoseError("its file does not match the manifest's SHA-256")
        seconds, size = try_model(path)
        if size + SPARE_MEMORY_BYTES > (available := available_memory()):
            raise StreetnoseError(
                f"it takes {size / 1e6:.0f} MB of memory, and {available / 1e6:.0f} MB are free"
            )
        if seconds > self._config.reading_seconds / 2:
            raise StreetnoseError(f"a prediction takes {seconds:.2g} s, which is too slow")
        predictor = load_predictor(path, None)
        if (predictor.model.slot, predictor.model.id) != (manifest["slot"], manifest["model"]):
            raise StreetnoseError("its file holds another model than its manifest names")
        self._slots.check(predictor)
        return predictor, seconds
