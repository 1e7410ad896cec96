"""The default map for sniffs: a gain and an offset for each sensor.

Features have shape (n_sniffs, n_channels, n_instants).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.scaling import Scaling
from streetnose.trainer.methods.transfer.bayes import Belief

_GAIN = 0.2  # the usual log of the ratio of two sensors' gains
_UNRELATED, _MIRRORED = 0.2, -0.8  # correlations with the master's responses
_FLAT = 0.02  # of the master's response
_TAILS = 4
_ITERATIONS = 5


def gain_prior(channels: int) -> Belief:
    return Belief.independent(np.full((channels, 1), _GAIN**2))


@dataclass(frozen=True)
class GainMap:
    """`measured` fits the samples. `lasting` leaves out what is likely just that day's."""

    belief: Belief  # of the lasting log gains
    measured: Scaling
    lasting: Scaling
    disparity: float  # the standard deviation of the log gains, among the sensors that follow
    flat: list[int]  # the channels on which the unit hardly moves
    unrelated: list[int]  # those that do not follow the master's, which includes all flat ones

    @classmethod
    def fit(cls, master: Floats, unit: Floats, wander: Floats, prior: Belief) -> Self:
        count, _, instants = unit.shape
        # A curve's own shape shows the gain. Single instants show it only from sniff to sniff.
        axis = 2 if instants > 1 else 0
        theirs, own = (x - x.mean(axis=axis, keepdims=True) for x in (master, unit))
        moments = np.array(
            [(a * b).mean(axis=2) for a, b in ((theirs,) * 2, (theirs, own), (own,) * 2)]
        )
        trust = _trust(moments) if instants > 1 else np.full(count, 1 / count)
        their_size, shared, own_size = trust @ moments

        moves = (their_size > 0) & (own_size > 1e-24 * their_size)
        ratio = np.sqrt(np.divide(their_size, own_size, out=np.ones_like(shared), where=moves))
        alike = np.divide(shared * ratio, their_size, out=np.zeros_like(shared), where=moves)
        judged = (their_size > 0) & (count * instants > 5)
        flat = judged & (abs(alike) < _UNRELATED) & (own_size < _FLAT**2 * their_size)
        # Single instants may be of the same class at other strengths, and then need not agree.
        unrelated = judged & (abs(alike) < _UNRELATED) if instants > 1 else flat

        misfit = 2 * (1 - abs(alike))
        # Each unit had its own wander on the samples' day, and that does not average out.
        noise = 2 * wander**2 + misfit * (trust @ trust) + 1e-12
        precision = np.where(moves & ~unrelated, 1 / noise, 0)[:, None]
        belief = loose = prior
        for _ in range(_ITERATIONS):
            belief = loose.updated(precision[..., None], precision * np.log(ratio)[:, None])
            loose = prior.loosened(belief, _TAILS)

        sign = np.where(flat, 0, np.where(judged & (alike < _MIRRORED), -1, 1))
        lasting = sign * np.exp(belief.mean[:, 0])
        measured = np.where(unrelated, lasting, sign * ratio) if instants > 1 else lasting
        # The baselines stay together whatever the gain. For single instants, the means do.
        their_level, own_level = (trust @ x[:, :, 0] for x in (master, unit))
        return cls(
            belief,
            _line(measured, their_level, own_level, instants),
            _line(lasting, their_level, own_level, instants),
            float(np.log(ratio[~unrelated]).std()) if not unrelated.all() else 0.0,
            np.flatnonzero(flat).tolist(),
            np.flatnonzero(unrelated).tolist(),
        )


def _trust(moments: Floats) -> Floats:
    """Each pair's share. One in which a valve stuck or the gas ran out has next to none."""
    gains = np.log((moments[0] + 1e-30) / (moments[2] + 1e-30)) / 2
    oddness = np.median((gains - np.median(gains, axis=0)) ** 2, axis=1)
    shares = 1 / (oddness + 4 * np.median(oddness) + 1e-6)
    return np.asarray(shares / shares.sum())


def _line(gain: Floats, their_level: Floats, own_level: Floats, instants: int) -> Scaling:
    """A gain of zero becomes a tiny one, so that a scaling can still give the master's level."""
    gain = np.where(gain == 0, 1e-12, gain)
    return Scaling((own_level - their_level / gain).repeat(instants), gain.repeat(instants))
