"""A clock that moves through a recorded log."""

import threading
import time

from streetnose.edge.emulated.recording import Recording


class LogReplay:
    """The log's own time. A slow machine makes the replay late; it never makes it skip."""

    def __init__(self, recording: Recording, speed: float, stop: threading.Event) -> None:
        self._recording = recording
        self._speed = speed
        self._stop = stop
        self._seconds = 0.0
        self._real_start: float | None = None
        self.values: dict[str, float] = {}

    def now(self) -> float:
        return self._seconds

    def sleep_until(self, moment: float) -> bool:
        self._seconds = max(self._seconds, moment)
        # A microsecond on, so that rounding cannot land just before the row that is meant.
        values = self._recording.at(self.utc(self._seconds) + 1e-6)
        if values is None:
            return False
        self.values = values
        if self._real_start is None:
            self._real_start = time.monotonic()
        return not self._stop.wait(self._real_start + moment / self._speed - time.monotonic())

    def utc(self, moment: float) -> float:
        return self._recording.start + moment

    def is_synced(self) -> bool:
        return True
