"""Whether a unit's sensor follows the master's at all, before any prior has a say."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.relevance import centred_moments

_PERSISTENCE = 0.8  # from one row to the next: drift then counts for little
_MIN_FREEDOM = 3
_CLEAR = 5  # standard errors
_USUAL_GAINS = (0.3, 3.0)
_FLAT = 0.02  # of the master's movement


@dataclass(frozen=True)
class Sensitivity:
    """The unit's gain relative to the master's, once other things are accounted for."""

    gain: float
    error: float
    flat: bool

    @classmethod
    def of(cls, master: Floats, unit: Floats, others: Floats, positions: Floats) -> Self:
        """`master` and `unit` are one channel's rows. `others` has the likeliest causes first."""
        others = others[:, : max(len(unit) // 6 - 1, 0)]
        freedom = len(unit) - 2 - others.shape[1]
        flat = bool(np.ptp(unit) < _FLAT * np.ptp(master))
        table = np.column_stack([master, unit, others])
        moments, _ = centred_moments(table - table[0], positions, _PERSISTENCE)
        explained = np.linalg.lstsq(moments[2:, 2:], moments[2:, :2], rcond=1e-10)[0]
        (theirs, shared), (_, own) = moments[:2, :2] - moments[:2, 2:] @ explained
        if freedom < _MIN_FREEDOM or theirs <= 1e-9 * moments[0, 0]:
            return cls(0.0, np.inf, flat and np.ptp(unit) == 0)
        return cls(
            shared / theirs, np.sqrt(max(own * theirs - shared**2, 0) / freedom) / theirs, flat
        )

    @property
    def is_unusual(self) -> bool:
        """It follows the master, but on another scale, as volts follow millivolts."""
        low, high = _USUAL_GAINS
        return self._follows and not low - self.error <= self.gain <= high + self.error

    @property
    def is_deaf(self) -> bool:
        return not self._follows and (self.flat or self.gain + 2 * self.error < _USUAL_GAINS[0])

    @property
    def _follows(self) -> bool:
        return abs(self.gain) > _CLEAR * self.error
