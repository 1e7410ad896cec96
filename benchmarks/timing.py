"""Time a peer and streetnose in turn."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

BIN, HERE = Path(sys.executable).parent, Path(__file__).parent
Row = list[str]
HEADER = ["Work", "Peer", "streetnose", "Gain"]

_TIME_UNITS = ((1, "s", 0.01), (1e3, "ms", 1), (1e6, "µs", 0))  # scale, unit, and the least in it

# A child starts with its parent's peak memory, so a small process stands between.
_METER = """import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
if "error: " in done.stderr or "Traceback" in done.stderr or done.returncode not in (0, 1):
    sys.exit(done.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def side_by_side(
    rounds: int, work: str, peer: Callable[[], object], ours: Callable[[], object], calls: int = 1
) -> Row:
    """Medians of alternating rounds. A round has so many `calls`, of which the median counts."""
    seconds: dict[Callable[[], object], list[float]] = {peer: [], ours: []}
    for _ in range(rounds):
        for job, times in seconds.items():
            times.append(statistics.median(seconds_of(job) for _ in range(calls)))
    medians = list(map(statistics.median, seconds.values()))
    scale, unit, _ = next(own for own in _TIME_UNITS if min(medians) * own[0] >= own[2])
    return row(work, *(scale * own for own in medians), unit)


def row(work: str, peer: float, ours: float, unit: str) -> Row:
    gain = f"{peer / ours:.1f}" if peer < 100 * ours else figure(peer / ours)
    return [work, f"{figure(peer)} {unit}", f"{figure(ours)} {unit}", f"{gain}x"]


def figure(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def command(*words: object, check: bool = True) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=check, capture_output=True)


def seconds_of(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def metered(line: str, folder: Path) -> tuple[float, float]:
    """A `streetnose` command's seconds and peak megabytes."""
    words = [sys.executable, "-c", _METER, BIN / "streetnose", *line.split()]
    done = subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1e3
