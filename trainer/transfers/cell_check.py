"""Find the sensors in a unit's log that are dead, or on another scale than the master's."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.model import Model
from streetnose.trainer.methods.transfer.cell_map import sample_means
from streetnose.trainer.methods.transfer.sensitivity import Sensitivity
from streetnose.trainer.transfers.carried import VITAL, dead_sensor
from streetnose.trainer.transfers.pairs import Pairs

_NOT_FOLLOWING = "it does not follow the master's"
_STEADY_SECONDS = 600  # in shorter means, a sound cell's noise can hide that it follows
_GAP_ROWS = 12  # what a missing interval counts as, so that drift across it is forgotten


class CellCheck:
    """Raises an error where the model cannot do without a dead sensor.

    `slopes` are the model's, by standardized feature. The rows passed in are standardized too.
    """

    def __init__(self, model: Model, gas: list[int], slopes: Floats) -> None:
        self._names, self._gas, self._slopes = model.channels, gas, slopes
        self._interval = model.header["validation"]["interval"]
        self._vital = abs(slopes) > VITAL * model.header["target"]["spread"]

    def beside_master(
        self, pairs: Pairs, theirs: Floats, own: Floats
    ) -> tuple[Floats, list[str], list[str]]:
        """A factor that brings each feature to the master's scale, the dead channels, and notes."""
        gains, dead, notes, suspects = np.ones(own.shape[1]), [], [], []
        sample, positions = pairs.sample, pairs.positions
        if self._interval < _STEADY_SECONDS:
            blocks = positions[sample] * self._interval // _STEADY_SECONDS
            positions, rows = np.unique(blocks, return_inverse=True)
            theirs, own, sample = (
                sample_means(theirs, rows),
                sample_means(own, rows),
                np.unique(rows),
            )
        gas, weather = self._gas, np.delete(theirs, self._gas, axis=1)
        places = np.arange(len(own)) + _GAP_ROWS * (positions[sample] - sample)
        for column, name in enumerate(self._names):
            channel = theirs[:, column], own[:, column]
            found = Sensitivity.of(*channel, weather if column in gas else own[:, :0], places)
            if found.is_deaf and (found.flat or column not in gas):
                if self._vital[column]:
                    raise dead_sensor(name, pairs.source, _NOT_FOLLOWING)
                gains[column] = 0
                dead.append(name)
            elif found.is_unusual and column in gas:
                gains[column] = 1 / found.gain
                notes.append(_answers(name, found.gain))
            elif found.is_deaf:
                # A board's noise, the same in all its electrodes, can hide what one of them does.
                rest = [other for other in gas if other != column]
                others = np.hstack([weather[:, :2], theirs[:, rest], own[:, rest], weather[:, 2:]])
                if Sensitivity.of(*channel, others, places).is_silent:
                    dead.append(name)
                if self._vital[column]:
                    suspects.append(column)
        # An auxiliary electrode follows nothing and is sound, so the model's output decides.
        output, own_output = self._output(theirs), self._output(own * gains)
        if suspects and Sensitivity.of(output, own_output, weather, places).is_deaf:
            raise dead_sensor(self._weightiest(suspects), pairs.source, _NOT_FOLLOWING)
        return gains, dead, notes

    def beside_reference(self, pairs: Pairs, own: Floats) -> tuple[Floats, list[str], list[str]]:
        """The same, with only true values to go by."""
        still, z = pairs.unchanging(), pairs.means(own)
        for column in still[self._vital[still]]:
            raise dead_sensor(self._names[column], pairs.source, "it never changes")
        main = self._gas[abs(self._slopes[self._gas]).argmax()]
        gains, notes, weather = np.ones(z.shape[1]), [], np.delete(z, self._gas, axis=1)
        # What the main sensor should have added to the output, by the rest of the model.
        given = z[:, main] * self._slopes[main]
        found = Sensitivity.of(
            pairs.known - z @ self._slopes + given, given, weather, pairs.positions
        )
        if found.is_not_one:
            gains[main] = 1 / found.gain
            notes.append(_answers(self._names[main], found.gain))
        elif Sensitivity.of(pairs.known, self._output(z), weather, pairs.positions).is_deaf:
            raise dead_sensor(self._names[main], pairs.source, "it does not follow the reference")
        return gains, [self._names[column] for column in still], notes

    def _output(self, z: Floats) -> Floats:
        return z[:, self._gas] @ self._slopes[self._gas]

    def _weightiest(self, columns: list[int]) -> str:
        return self._names[columns[abs(self._slopes[columns]).argmax()]]


def _answers(name: str, gain: float) -> str:
    return f"{name!r} answers {gain:.3g} times as much as the master's"
