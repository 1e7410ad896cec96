"""Time a peer and streetnose in turn."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

BIN, HERE = Path(sys.executable).parent, Path(__file__).parent
Row = list[str]


def side_by_side(
    rounds: int, work: str, peer: Callable[[], object], ours: Callable[[], object]
) -> Row:
    """Medians of alternating rounds."""
    seconds: dict[Callable[[], object], list[float]] = {peer: [], ours: []}
    for _ in range(rounds):
        for job, times in seconds.items():
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
    return row(work, *map(statistics.median, seconds.values()), "s")


def row(work: str, peer: float, ours: float, unit: str) -> Row:
    return [work, f"{peer:.3g} {unit}", f"{ours:.3g} {unit}", f"{peer / ours:.1f}x"]


def command(*words: object, check: bool = True) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=check, capture_output=True)
