"""A clock that plays one recorded sniff in each cycle."""

import csv
import math
import threading
import time
from bisect import bisect_right
from pathlib import Path

from streetnose.protocol.errors import StreetnoseError

_CLEAN = "a replayed sniff has commas, a header with `seconds` and each channel, and numbers"


class SniffReplay:
    """A slow machine makes the replay late; it never makes it skip. A row holds until the next."""

    def __init__(
        self, folder: Path, channels: list[str], speed: float, stop: threading.Event
    ) -> None:
        self._files = sorted(
            (path for path in folder.rglob("[!.]*.csv") if path.name != "index.csv"), reverse=True
        )
        if not self._files:
            raise StreetnoseError(f"{folder} holds no sniffs to replay; {_CLEAN}")
        self._channels, self._speed, self._stop = channels, speed, stop
        self._utc_start, self._seconds = time.time(), 0.0
        self._anchor = (0.0, time.monotonic())
        self._began, self._times, self._rows = 0.0, [0.0], [dict[str, float]()]
        self.values: dict[str, float] = {}

    @property
    def is_over(self) -> bool:
        return not self._files

    def begin_next(self) -> None:
        path = self._files.pop()
        try:
            with path.open(newline="", encoding="utf-8-sig") as file:
                rows = list(csv.DictReader(file))
            first = float(rows[0]["seconds"])
            self._times = [float(row["seconds"]) - first for row in rows]
            self._rows = [{n: float(row[n] or math.nan) for n in self._channels} for row in rows]
        except (OSError, csv.Error, LookupError, TypeError, ValueError) as error:
            raise StreetnoseError(f"cannot replay {path}: {error!r}; {_CLEAN}") from None
        self._began, self._anchor = self._seconds, (self._seconds, time.monotonic())

    def now(self) -> float:
        return self._seconds

    def sleep_until(self, moment: float) -> bool:
        self._seconds = max(self._seconds, moment)
        # A microsecond on, so that rounding cannot land just before the row that is meant.
        self.values = self._rows[bisect_right(self._times, self._seconds - self._began + 1e-6) - 1]
        due = self._anchor[1] + (moment - self._anchor[0]) / self._speed
        return not self._stop.wait(due - time.monotonic())

    def utc(self, moment: float) -> float:
        return self._utc_start + moment

    def is_synced(self) -> bool:
        return True
