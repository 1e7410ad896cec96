"""Which model runs in each slot, and going back from one that fails."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.station import BaseStation, Question
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.updates.ledger import Ledger, Record
from streetnose.edge.linux.updates.probation import Answer, Probation, ask_safely
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.release import CONFIRMED, KEY_SLOT, PROBATION, REVERTED

log = logging.getLogger(__name__)

CRASHES = 3
PROBATION_SECONDS, MIN_PROBATION_READINGS = 86400, 20
_KEPT_FILES = 5


class Slots:
    """`lock` is held for each reading and for each change, so a change falls between two."""

    def __init__(
        self,
        config: NodeConfig,
        station: BaseStation,
        sources: dict[str, Path],
        boot: str,
        problems: Problems,
    ) -> None:
        """The station has node.toml's models, from `sources`. Deployed ones take their places."""
        self.lock = threading.RLock()
        self.on_change: Callable[[], None] = lambda: None
        self.ledger = Ledger(config.models_folder, problems)
        self._config, self._station, self._boot, self._problems = config, station, boot, problems
        self._configured = {own.model.slot: own.model.id for own in station.predictors}
        self._sources = sources
        self._usable_depths: dict[str, int] = {}
        self._probations: dict[str, Probation] = {}
        station.answer = self._answer
        for slot, record in self.ledger.records.items():
            if slot != KEY_SLOT and record.files:
                self._resume(slot, record)

    def close(self) -> None:
        """This end is no crash."""
        with self.lock:
            for record in self.ledger.records.values():
                if record.probation:
                    record.probation["boot"] = None
            if self._probations:
                self.ledger.save()

    def running(self, slot: str) -> Predictor | None:
        return next((own for own in self._station.predictors if own.model.slot == slot), None)

    def check(self, predictor: Predictor) -> None:
        self._station.check(self._with(predictor.model.slot, predictor))

    def is_running(self, slot: str, model_id: str) -> bool:
        return any(
            (own.model.slot, own.model.id) == (slot, model_id) for own in self._station.predictors
        )

    def previous(self, slot: str) -> tuple[Predictor | None, list[str]]:
        """The newest usable model before the running one, and the files up to it."""
        files = self._sound_files(slot)[:-1]
        predictor, depth = self._newest_usable(slot, files)
        if not predictor and slot in self._sources:
            predictor = load_predictor(self._sources[slot], self._config.engine)
        return predictor, files[:depth]

    def finish(self, slot: str, state: str, reason: str) -> None:
        """End a release that changes no model."""
        with self.lock:
            record = self.ledger.records[slot]
            record.pending, record.state, record.reason = None, state, reason
            self.ledger.save()
        self.on_change()

    def advance(self, predictor: Predictor, file: str) -> None:
        """Put a new model on probation. Call it with the lock."""
        slot = predictor.model.slot
        record, old = self.ledger.records[slot], self.running(slot)
        files = self._sound_files(slot)
        if (before := self._probations.get(slot)) and not before.is_confirmed:
            # Only a model that has worked is worth going back to.
            files, old = files[:-1], before.old
        is_confirmed = self._config.hardware.is_on_request  # it may never be asked for a reading
        self._commit(
            slot,
            files=[*files, file][-_KEPT_FILES:],
            configured=self._configured.get(slot),
            probation={
                "release": record.release,
                "confirmed": is_confirmed,
                "crashes": 0,
                "boot": self._boot,
            },
            state=CONFIRMED if is_confirmed else PROBATION,
        )
        self._run(slot, predictor, self._probation(old, is_confirmed))

    def step_back(self, slot: str, predictor: Predictor | None, files: list[str]) -> None:
        """Call it with the lock."""
        self._commit(slot, files=files, probation=None, state=CONFIRMED)
        self._run(slot, predictor, None)

    def _sound_files(self, slot: str) -> list[str]:
        """Up to the one that runs. Any after it could not be loaded at the start."""
        return self.ledger.records[slot].files[: self._usable_depths.get(slot)]

    def _commit(self, slot: str, **changes: object) -> None:
        """The one write after which a restart runs the other model."""
        self.ledger.commit(slot, pending=None, reason="", **changes)
        self._usable_depths.pop(slot, None)
        self._problems.clear(_unusable(slot))
        self._problems.clear(_gone_back(slot))

    def _run(self, slot: str, predictor: Predictor | None, probation: Probation | None) -> None:
        self._station.use(self._with(slot, predictor))
        self._probations.pop(slot, None)
        if probation:
            self._probations[slot] = probation
        self._station.shadows = [own.old for own in self._probations.values() if own.old]
        self.on_change()

    def _with(self, slot: str, predictor: Predictor | None) -> list[Predictor]:
        running = {own.model.slot: own for own in self._station.predictors}
        return [own for own in (running | {slot: predictor}).values() if own]

    def _probation(self, old: Predictor | None, is_confirmed: bool) -> Probation:
        readings = round(PROBATION_SECONDS / self._config.reading_seconds)
        return Probation(old, max(readings, MIN_PROBATION_READINGS), is_confirmed)

    def _resume(self, slot: str, record: Record) -> None:
        if self._configured.get(slot, record.configured) != record.configured:
            log.info("node.toml names another model for %s, which replaces the deployed one", slot)
            record.files, record.probation = [], None
            self.ledger.save()
        elif trial := record.probation:
            # Once the model has worked, a new boot is taken for a power cut.
            is_crash = trial["boot"] == self._boot or (trial["boot"] and not trial["confirmed"])
            trial.update(crashes=trial["crashes"] + bool(is_crash), boot=self._boot)
            if trial["crashes"] >= CRASHES:
                self._give_up(slot, f"the node died {CRASHES} times with it")
            elif not self.ledger.save() and is_crash:
                self._give_up(slot, "the node died with it, and cannot write to its disk to count")
            self.ledger.save()
        if not record.files:
            return
        configured = self.running(slot)
        new, depth = self._newest_usable(slot, record.files)
        if depth < len(record.files):
            self._usable_depths[slot] = depth
        if not new:
            return
        probation = None
        if record.probation and depth == len(record.files):
            old = self._newest_usable(slot, record.files[:-1])[0] or configured
            probation = self._probation(old, record.probation["confirmed"])
        self._run(slot, new, probation)

    def _newest_usable(self, slot: str, files: list[str]) -> tuple[Predictor | None, int]:
        for depth in range(len(files), 0, -1):
            try:
                predictor = load_predictor(self.ledger.folder / files[depth - 1], None)
                self.check(predictor)
                return predictor, depth
            except StreetnoseError as error:
                self._problems.report(_unusable(slot), str(error))
        return None, 0

    def _give_up(self, slot: str, reason: str) -> None:
        record = self.ledger.records[slot]
        if self._report(record, REVERTED, reason):
            log.warning("%s: %s", _gone_back(slot), reason)
        else:  # the record tells of a later release
            self._problems.report(_gone_back(slot), reason)
        record.files, record.probation = record.files[:-1], None

    def _report(self, record: Record, state: str, reason: str = "") -> bool:
        if not (record.probation and record.probation["release"] == record.release):
            return False
        record.state, record.reason = state, reason
        return True

    def _answer(self, question: Question, predictor: Predictor) -> tuple[Model, Answer]:
        slot = predictor.model.slot
        if not (probation := self._probations.get(slot)):
            answer, error = ask_safely(question, predictor)
            if error:
                self._problems.report(f"the model for {slot} fails", error)
            else:
                self._problems.clear(f"the model for {slot} fails")
            return predictor.model, answer
        published, record = probation.answer(predictor, question), self.ledger.records[slot]
        assert record.probation
        if probation.failure:
            self._give_up(slot, probation.failure)
            self._run(slot, probation.old, None)
        elif probation.is_over:
            record.probation = None
            self._run(slot, predictor, None)
        elif probation.is_confirmed and not record.probation["confirmed"]:
            record.probation["confirmed"] = True
            self._report(record, CONFIRMED)
        else:
            return published
        self.ledger.save()
        self.on_change()
        return published


def _unusable(slot: str) -> str:
    return f"a model that was deployed for {slot} is unusable"


def _gone_back(slot: str) -> str:
    return f"the node went back from its new model for {slot}"
