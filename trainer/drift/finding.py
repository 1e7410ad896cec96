"""Judge every node of a fleet: whether it has drifted, since when, and how much."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.drift.departure import MIN_PAST, MIN_RUN, Track, find_departure
from streetnose.trainer.drift.mixing import MIN_NODES, Days

THRESHOLD = 5.0
MIN_DAYS = MIN_PAST + MIN_RUN

_LEAST_SHARE = 0.1  # of the usual level: however quiet the fleet, a smaller change is not flagged
_DAY = pd.Timedelta(days=1)


class Finding(NamedTuple):
    """A flagged node reads `gain` times what it would have read before, plus `offset`."""

    node: str
    is_flagged: bool = False
    score: float | None = None  # the change, in its own errors; None if the node is not judged
    since: pd.Timestamp | None = None
    until: pd.Timestamp | None = None  # if it has come back
    gain: float | None = None
    offset: float | None = None
    change: float | None = None  # at the fleet's usual level in mixed air, in the values' unit
    note: str = ""


def find_drift(hourly: pd.DataFrame) -> list[Finding]:
    """One finding for each column of hourly values, worst first."""
    hourly = _checked(hourly)
    nodes = list(map(str, hourly.columns))
    findings = _judge(nodes, Days.of(hourly, np.ones(len(nodes), bool)))
    trusted = np.array([not finding.is_flagged for finding in findings])
    # A node that drifts pulls the median along, so all are judged again without the suspects.
    if not trusted.all() and trusted.sum() >= MIN_NODES:
        findings = _judge(nodes, Days.of(hourly, trusted))
    return sorted(findings, key=lambda own: math.inf if own.score is None else -own.score)


def _judge(nodes: list[str], days: Days) -> list[Finding]:
    counts = np.isfinite(days.excess)
    judged = np.flatnonzero(counts.sum(axis=1) >= MIN_DAYS).tolist()
    if len(judged) < MIN_NODES:
        raise StreetnoseError(
            f"the period is too short: drift needs {MIN_NODES} nodes with {MIN_DAYS} days of "
            f"changing hourly values at the same times, and {len(judged)} of {len(counts)} have "
            f"that; the days with such values number {counts.any(axis=0).sum()}"
        )
    usual = float(np.nanmedian(days.level))
    air = np.stack([_from_usual(days.level), _from_usual(days.spread)], axis=2)
    tracks = {at: Track.of(days.excess[at, counts[at]], air[at, counts[at]]) for at in judged}
    jitter = float(np.median([track.jitter.mean() for track in tracks.values()]))
    least_error = _LEAST_SHARE * float(np.nanmedian(np.abs(days.level))) / THRESHOLD or 1e-100

    findings = []
    for at, node in enumerate(nodes):
        own = np.flatnonzero(counts[at])
        if at not in tracks:
            note = f"not judged: {len(own)} of the {MIN_DAYS} days needed have usable values"
            findings.append(Finding(node, note=note))
            continue
        score, first, end, change = find_departure(tracks[at], jitter, least_error)
        finding = Finding(node, score=score)
        if score >= THRESHOLD:
            gain = _gain(days, at, own[:first], own[first:end])
            before = usual + float(np.median(days.excess[at, own[:first]]))
            offset = None if gain is None else change - (gain - 1) * before
            until = days.starts[own[end - 1]] + _DAY if end < len(own) else None
            since = days.starts[own[first]]
            finding = Finding(node, True, score, since, until, gain, offset, change)
        if days.starts[-1] - (last := days.starts[own[-1]]) >= MIN_RUN * _DAY:
            finding = finding._replace(note=f"no usable values after {last:%Y-%m-%d}")
        findings.append(finding)
    return findings


def _checked(hourly: pd.DataFrame) -> pd.DataFrame:
    if hourly.shape[1] < MIN_NODES:
        raise StreetnoseError(
            f"drift is found by comparing nodes, which takes at least {MIN_NODES}; "
            f"there are {hourly.shape[1]}: {', '.join(map(str, hourly.columns)) or 'none'}"
        )
    if not len(hourly):
        raise StreetnoseError(
            f"the period is too short: it has no values, and needs {MIN_DAYS} days"
        )
    if not isinstance(times := hourly.index, pd.DatetimeIndex) or times.hasnans:
        raise StreetnoseError("the table's index must be the times at which its hours start")
    times = times.tz_convert("UTC") if times.tz else times.tz_localize("UTC")
    if times.floor("h").has_duplicates:
        raise StreetnoseError("the table has several rows for one hour; give hourly means")
    try:
        return hourly.astype(float).set_axis(times)
    except (TypeError, ValueError) as error:
        raise StreetnoseError(f"every column must hold one node's numbers: {error}") from None


def _from_usual(daily: Floats) -> Floats:
    """Distances from the median, in robust standard deviations, so that no unit matters."""
    distances = daily - np.nanmedian(daily)
    return np.asarray(distances / (1.4826 * np.nanmedian(np.abs(distances)) or np.inf))


def _gain(days: Days, at: int, past: np.ndarray, run: np.ndarray) -> float | None:
    """How much more the node swings with the fleet than it did. None if it never followed it."""
    before, now = (_slope(days.values[at, part], days.fleet[part]) for part in (past, run))
    return now / before if before > 0.1 else None


def _slope(values: Floats, fleet: Floats) -> float:
    """Within days, so that a growing offset is no gain, and their median, so that no episode is."""
    fleet = np.where(np.isnan(values), np.nan, fleet)
    swing = fleet - np.nanmean(fleet, axis=1, keepdims=True)
    power = np.nansum(swing**2, axis=1)
    return float(np.median(np.nansum(swing * values, axis=1) / np.where(power > 0, power, np.inf)))
