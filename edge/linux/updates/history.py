"""Fill a new model's weather memory from the outbox, so that it needs no warm-up of its own."""

import json
import math
from datetime import datetime

from streetnose.edge.core.predictor import Predictor
from streetnose.edge.linux.delivery.outbox import Outbox, Place

SPAN_SECONDS = 30 * 3600  # five times the longest memory
MAX_ROWS, MIN_ROWS = 1800, 30
WORK_SECONDS = 20.0


class History:
    """Runs a predictor over the stored channels, and later over those that have come since."""

    def __init__(self, outbox: Outbox, predictor: Predictor, period: float) -> None:
        self._outbox, self._predictor, self._period = outbox, predictor, period
        self._last: Place | None = None
        self._time: float | None = None

    def follow(self, seconds_a_row: float) -> None:
        """Skipping rows costs little, since the memory does not depend on their spacing."""
        rows = max(MIN_ROWS, min(MAX_ROWS, WORK_SECONDS / max(seconds_a_row, 1e-6)))
        span = math.ceil(SPAN_SECONDS / self._period)
        if not self._outbox.is_dated:  # how long the node was off before this run is unknown
            span = min(span, self._outbox.added)
        step = 1 if self._last else max(1, math.ceil(span / rows))
        places = self._outbox.latest(span, step, after=self._last)
        if not places:
            return
        self._last = places[-1]
        is_synced = self._outbox.is_dated
        for place in places:
            reading = json.loads(self._outbox.peek(place) or "{}")
            # The times of a clock that was set cannot be compared with those of one that was not.
            if reading and reading["clock_synced"] == is_synced:
                self._run(reading)

    def _run(self, reading: dict[str, object]) -> None:
        time = datetime.fromisoformat(str(reading["time"])).timestamp()
        if self._time is not None and time < self._time:
            self._predictor.recall(None)
        elapsed = 0.0 if self._time is None else max(0.0, time - self._time)
        self._time = time
        values = (reading.get(name) for name in self._predictor.model.channels)
        self._predictor.run_row([x if isinstance(x, float) else math.nan for x in values], elapsed)
