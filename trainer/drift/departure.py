"""The run of days in which one node is furthest from its own past."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats

MIN_PAST, MIN_RUN = 4, 3  # days

_RUNS = np.array([MIN_RUN, 5, 8, 12, 18, 27, 40, 60, 90, 10**6])[:, None]  # the last is "till now"
_WANDER = 0.8  # of a day's noise is slow, as the weather is, and does not average away
_FLEET_DAYS = 10  # that the fleet's noise counts for, beside a node's own past
_RIDGE = 1.0  # in days: a short past does not settle a street's slopes
_WILD = 4  # times the median step is a fault or a spike, and no noise


@dataclass(frozen=True)
class Track:
    """A node's excess over the fleet on the days it has, less what its street explains."""

    residual: Floats
    doubt: Floats  # 1 on a usual day, and more as the air is less usual
    jitter: Floats  # the size of each step from day to day, in usual air

    @classmethod
    def of(cls, excess: Floats, air: Floats) -> "Track":
        """`air` has the fleet's level and spread by day, from their usual, in their own scatter."""
        doubt = np.sqrt(np.maximum(1, (air**2).sum(axis=1) / 4))
        # Slopes come from the steps between days, in which drift hardly shows.
        pair = np.hypot(doubt[1:], doubt[:-1])
        X, y = np.diff(air, axis=0) / pair[:, None], np.diff(excess) / pair
        y = np.clip(y, *np.array([-2, 2]) * _WILD * np.median(np.abs(y)))
        slopes = np.linalg.solve(X.T @ X + _RIDGE * np.eye(X.shape[1]), X.T @ y)
        residual = excess - air @ slopes
        jitter = np.abs(np.diff(residual)) / pair
        # The median of three days, so that one day's bonfire is no drift.
        steady = np.sort([residual[:-2], residual[1:-1], residual[2:]], axis=0)[1]
        steady = np.concatenate([steady[:1], steady, steady[-1:]])
        return cls(steady, doubt, np.minimum(jitter, _WILD * np.median(jitter)))


class Departure(NamedTuple):
    score: float
    first: int
    end: int  # one past its last day
    change: float


def find_departure(track: Track, fleet_jitter: float, least_error: float) -> Departure:
    """Runs of every start and of several lengths are compared with all the days before them."""
    count, weight = len(track.residual), track.doubt**-2
    weights, sums, jitters = (
        np.append(0, np.cumsum(terms)) for terms in (weight, weight * track.residual, track.jitter)
    )
    firsts = np.arange(MIN_PAST, count - MIN_RUN + 1)
    ends = np.minimum(firsts + _RUNS, count)
    before, inside = weights[firsts], weights[ends] - weights[firsts]
    past = sums[firsts] / before
    changes = (sums[ends] - sums[firsts]) / inside - past
    # Only the past's noise counts, or a fault that is noisy too would hide itself.
    own = (jitters[firsts - 1] + _FLEET_DAYS * fleet_jitter) / (firsts - 1 + _FLEET_DAYS)
    noise = np.sqrt(np.pi / 2) * np.maximum(own, fleet_jitter)
    slow = _WANDER**2 * np.maximum((ends - firsts) / inside, firsts / before)
    scores = np.abs(changes) / np.sqrt(noise**2 * (1 / before + 1 / inside + slow) + least_error**2)
    run, start = np.unravel_index(scores.argmax(), scores.shape)

    # The clearest run may be a part only. It extends over the days that show half of its change.
    change = changes[run, start]
    lead = np.sign(change) * (sums - (past[start] + change / 2) * weights)
    first = MIN_PAST + int(lead[MIN_PAST : ends[run, start] - MIN_RUN + 1].argmin())
    end = first + MIN_RUN + int(lead[first + MIN_RUN :].argmax())
    # It is over only if the node has clearly come back.
    if lead[end] - lead[-1] < MIN_RUN * abs(change) / 2:
        end = count
    mean = (sums[end] - sums[first]) / (weights[end] - weights[first])
    return Departure(float(scores.max()), first, end, float(mean - sums[first] / weights[first]))
