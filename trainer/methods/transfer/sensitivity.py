"""Whether a unit's sensor follows the master's at all, before any prior has a say."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.relevance import centred_moments

_PERSISTENCE = 0.8  # from one row to the next: drift then counts for little
_MIN_FREEDOM = 3
_CLEAR = 5  # standard errors
_CLOSE = 0.7  # a correlation
_USUAL_GAINS = (0.5, 2.0)
_DEAF = 0.3  # a gain
_FLAT, _QUIET = 0.02, 0.4  # of the master's movement: all of it, and what the others leave


@dataclass(frozen=True)
class Sensitivity:
    """The unit's gain relative to the master's, once other things are accounted for."""

    gain: float
    error: float
    flat: bool
    size: float = 1.0  # of its movement, whether that follows the master or not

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
        error = np.sqrt(max(own * theirs - shared**2, 0) / freedom) / theirs
        return cls(shared / theirs, error, flat, np.sqrt(abs(own / theirs)))

    @property
    def is_unusual(self) -> bool:
        """It follows the master, but on another scale, as volts follow millivolts."""
        low, high = _USUAL_GAINS
        usual = self.gain > 0 and self.size >= low and self.gain <= high
        return self._follows and abs(self.gain) > _CLOSE * self.size and not usual

    @property
    def is_not_one(self) -> bool:
        """It follows, and with a gain that is clearly not the master's."""
        return self._follows and abs(self.gain - 1) > max(3 * self.error, _DEAF)

    @property
    def is_silent(self) -> bool:
        return self.is_deaf and self.size < _QUIET

    @property
    def is_deaf(self) -> bool:
        return not self._follows and (self.flat or self.gain + 2 * self.error < _DEAF)

    @property
    def _follows(self) -> bool:
        return abs(self.gain) > _CLEAR * self.error
