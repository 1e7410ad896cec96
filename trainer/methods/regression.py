"""What a fit of a concentration gives, and the standardized data that it works on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.lowering import Expansion, affine_stage
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# A sum of kernels, and the columns that it takes.
Bend = tuple[Sequence[int], Expansion]


class Regression(NamedTuple):
    stages: list["Stage"]
    held_out: Floats  # each training row, as predicted by a fit without its fold


class Standardized:
    def __init__(self, X: Floats, y: Floats) -> None:
        self._scaling, self._centre = Scaling.of(X), float(np.mean(y))
        self.spread = float(np.std(y)) or 1.0
        self.X, self.y = self._scaling.apply(X), (y - self._centre) / self.spread

    def regression(self, line: Floats, bends: Sequence[Bend], held_out: Floats) -> Regression:
        """A line, as weights then bias, plus the bends: all in the data's own units again."""
        weights = np.append(line[:-1], np.ones(len(bends)))
        bias = line[-1] + sum(expansion.bias for _, expansion in bends)
        stages = [
            self._scaling.to_stage(),
            *(expansion.to_stage(columns) for columns, expansion in bends),
            affine_stage(weights * self.spread, bias * self.spread + self._centre),
        ]
        return Regression(stages, held_out * self.spread + self._centre)
