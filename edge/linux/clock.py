"""The real clock."""

import threading
import time
from pathlib import Path

_TIME_ERROR = 5  # what adjtimex(2) returns while the clock is not synchronised
_TIMEX_BYTES = 512  # more than struct timex takes anywhere; all zeros asks and changes nothing


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


class SystemClock:
    def __init__(self, stop: threading.Event) -> None:
        import ctypes

        self._stop = stop
        self._adjtimex = ctypes.CDLL(None).adjtimex
        self._new_timex = ctypes.c_char * _TIMEX_BYTES

    def now(self) -> float:
        return time.monotonic()

    def sleep_until(self, moment: float) -> bool:
        return not self._stop.wait(moment - time.monotonic())

    def utc(self, moment: float) -> float:
        return time.time() - time.monotonic() + moment

    def is_synced(self) -> bool:
        return self._adjtimex(self._new_timex()) not in (-1, _TIME_ERROR)
