"""A clean CSV log, read row by row as the replay moves through it."""

import csv
import math
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from streetnose.edge.linux.hardware_config import unix_time
from streetnose.protocol.errors import StreetnoseError

Row = tuple[float, dict[str, float]]

_ROWS_AHEAD = 9  # from which the usual step is judged, so that it may change within a log
_CLEAN = "a replayed log has commas, ISO 8601 times in the first column, oldest first, and numbers"


class Recording:
    """A row holds until the next one, or for one usual step if a gap follows."""

    def __init__(self, path: Path, channels: list[str], start: float | None) -> None:
        self._rows = _read(path, channels, start)
        self._ahead = list(islice(self._rows, _ROWS_AHEAD))
        if len(self._ahead) < 2:
            place = "" if start is None else " after `from`"
            raise StreetnoseError(f"{path} has fewer than two rows to replay{place}")
        self.row_seconds = _usual_step(self._ahead)
        self.start = self._ahead[0][0]
        self._current = self._ahead.pop(0)

    def at(self, moment: float) -> dict[str, float] | None:
        """The values at a moment that never goes back: none in a gap, None after the end."""
        while self._ahead and self._ahead[0][0] <= moment:
            self._current = self._ahead.pop(0)
            self._ahead += islice(self._rows, 1)
        time, values = self._current
        step = _usual_step([self._current, *self._ahead]) if self._ahead[1:] else self.row_seconds
        jitter = self._ahead and self._ahead[0][0] - time < 1.5 * step
        if moment < time + step or jitter:
            return values
        return {} if self._ahead else None


def _usual_step(rows: list[Row]) -> float:
    steps = sorted(later[0] - row[0] for row, later in pairwise(rows))
    return steps[(len(steps) - 1) // 2]


def _read(path: Path, channels: list[str], start: float | None) -> Iterator[Row]:
    try:
        with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            lines = csv.reader(file)
            header = [name.strip() for name in next(lines, [])]
            if lacking := [name for name in channels if name not in header]:
                raise StreetnoseError(
                    f"{path} has no column for the channels {', '.join(lacking)}; "
                    f"its columns are: {', '.join(header)}"
                )
            columns = {name: header.index(name) for name in channels}
            latest = -math.inf
            for cells in filter(any, lines):
                try:
                    time = unix_time(cells[0])
                    if time <= latest:
                        raise ValueError("the time does not move forward")
                    if len(cells) <= max(columns.values()):
                        raise ValueError("the line is cut short")
                    latest = time
                    if start is None or time >= start:
                        yield (
                            time,
                            {n: float(cells[i].strip() or "nan") for n, i in columns.items()},
                        )
                except ValueError as error:
                    raise StreetnoseError(
                        f"{path}, line {lines.line_num}: {error}; {_CLEAN}"
                    ) from None
    except (OSError, csv.Error) as error:
        raise StreetnoseError(f"cannot replay {path}: {error}") from None
