"""The default transfer for logs."""

from dataclasses import dataclass, replace

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.data import names
from streetnose.trainer.methods.folds import rmse
from streetnose.trainer.methods.lowering import affine_stage
from streetnose.trainer.methods.transfer.bayes import Belief, root
from streetnose.trainer.methods.transfer.cell_map import CellMap, Roles, undone
from streetnose.trainer.methods.transfer.corrections import fit_line
from streetnose.trainer.methods.transfer.head import Head
from streetnose.trainer.methods.transfer.margins import Margins
from streetnose.trainer.transfers.carried import Carried, channel_ranges, own_error
from streetnose.trainer.transfers.cell_check import CellCheck
from streetnose.trainer.transfers.pairs import Pairs
from streetnose.trainer.transfers.record import gas_columns

MAX_CHANNELS = 64

_ALIKE_SAMPLES = 4  # consecutive intervals that err alike, and so count as one
_DEGREES_APART = 10
_USUAL_RANGE = 5  # standard deviations


@dataclass(frozen=True)
class _Output:
    """What turns mapped features into the prediction, and how wrong that may be."""

    head: Head
    doubt: Floats  # the covariance of its slopes
    misfit: float
    offset_error: float


class StreamDefault:
    """Works on features as the master's training standardizes them, called z."""

    def __init__(self, model: Model) -> None:
        if model.width > MAX_CHANNELS:
            raise StreetnoseError(
                f"the model has {model.width} channels, and the limit for a log is {MAX_CHANNELS}"
            )
        self._model = model
        self._head = Head.of(model.chains["prediction"])
        self._margins = Margins.of(model.chains["uncertainty"])
        self._scaling, self._probes = self._margins.scaling, self._margins.probes()
        self._outputs = self._predict(self._probes)
        self._slopes = np.asarray(
            np.linalg.lstsq(self._probes, self._outputs, rcond=1e-6)[0], np.float64
        )
        self._roles = Roles.of(self._probes, self._outputs, *_columns(model))
        self._check = CellCheck(model, self._roles.gas, self._slopes)
        self.prior = self._roles.prior()

    def carry(self, pairs: Pairs, fleet_prior: Belief | None = None) -> Carried:
        # A fleet's prior has the variants in it already.
        prior, roles = (fleet_prior, None) if fleet_prior else (self.prior, self._roles)
        own = self._scaling.apply(pairs.unit.features)
        middle = own.mean(axis=0)
        if pairs.master:
            theirs = self._scaling.apply(pairs.master.features)
            self._check_same_scale(pairs)
            gains, dead, notes = self._check.beside_master(pairs, theirs, own)
            scaled = (own - middle) * gains
            cells = CellMap.fit(theirs, scaled, pairs.sample, pairs.positions, prior, roles)
        else:
            gains, dead, notes = self._check.beside_reference(pairs, own)
            cells = CellMap(prior, self._likely_master(middle, pairs.known.mean()), 0 * middle)
        weights = cells.weights * gains
        bias = cells.master_centre - cells.weights @ cells.unit_centre - weights @ middle

        mapped = pairs.means(own) @ weights.T + bias
        margins = self._margins
        output = _Output(self._head, cells.doubt(self._slopes), 0.0, 0.0)
        if pairs.master:
            grains = [
                np.diag(side.grain * self._scaling.gain) for side in (pairs.master, pairs.unit)
            ]
            margins = margins.smoothed(grains[0], grains[1] @ weights.T)
            noise = np.linalg.norm(self._slopes) * CellMap.LEAST_NOISE
            misfit = rmse(self._predict(mapped) - self._predict(pairs.means(theirs)))
            output = replace(output, misfit=misfit, offset_error=noise / np.sqrt(len(mapped)))
        if len(pairs.labelled):
            output = self._with_truth(pairs, mapped, output)

        doubt, centre = root(output.doubt), cells.master_centre
        unseen = np.sqrt(np.mean(np.sum(((self._probes - centre) @ doubt.T) ** 2, axis=1)))
        stages = [
            self._scaling.to_stage(),
            affine_stage(self._scaling.spread[:, None] * weights, self._scaling.restore(bias)),
        ]
        return Carried(
            [*self._model.chains["features"], *stages],
            output.head,
            margins.widened(np.hypot(output.misfit, output.offset_error), doubt, centre),
            self._ranges(pairs, cells, gains),
            output.misfit,
            float(np.hypot(unseen, output.offset_error)),
            cells.belief if pairs.master and not dead else None,
            dead,
            notes,
        )

    def _check_same_scale(self, pairs: Pairs) -> None:
        assert pairs.master
        for column in self._roles.temperature:
            own, theirs = (side.inputs[:, column] for side in (pairs.unit, pairs.master))
            if abs(np.median(own - theirs)) > _DEGREES_APART and own.std() > 1.5 * theirs.std():
                raise StreetnoseError(
                    f"{self._model.channels[column]!r} is about {np.median(own):.0f} in "
                    f"{pairs.source} and {np.median(theirs):.0f} in the master's log; "
                    "give both in the same unit"
                )

    def _predict(self, z: Floats, head: Head | None = None) -> Floats:
        return (head or self._head).scores(self._scaling.restore(z))[:, 0]

    def _likely_master(self, middle: Floats, level: float) -> Floats:
        """What the master's sensors would have shown in this weather, at this concentration."""
        gas = self._roles.gas
        causes = np.column_stack([np.delete(self._probes, gas, axis=1), self._outputs])
        centre = causes.mean(axis=0)
        effects = np.linalg.lstsq(causes - centre, self._probes[:, gas], rcond=1e-6)[0]
        likely = middle.copy()
        likely[gas] = (np.append(np.delete(middle, gas), level) - centre) @ effects
        return likely

    def _with_truth(self, pairs: Pairs, mapped: Floats, before: _Output) -> _Output:
        rows, noise = pairs.labelled, own_error(self._model) + 1e-9
        z, y = mapped[rows], pairs.known[rows]
        line = fit_line(z, y - self._predict(z), pairs.positions[rows], before.doubt, noise)
        offset_error = noise / np.sqrt(max(len(rows) / _ALIKE_SAMPLES, 1))
        # Beside a master, a small offset is more likely to be these hours' chance error.
        share = line.offset**2 / (line.offset**2 + offset_error**2) if pairs.master else 1.0
        head = self._head.times(1.0, share * line.offset).plus_line(
            line.slopes * self._scaling.gain, self._scaling.restore(line.centre)
        )
        misfit = np.sqrt(max(rmse(y - self._predict(z, head)) ** 2 - noise**2, 0))
        if len(rows) < len(mapped):
            misfit = max(misfit, before.misfit)
        return _Output(head, line.doubt, float(misfit), float(offset_error))

    def _ranges(self, pairs: Pairs, cells: CellMap, gains: Floats) -> Floats:
        """The master's training ranges, as the unit's channels would have shown that time."""
        training = (self._probes - cells.master_centre) @ undone(cells.weights).T
        training = (training + cells.unit_centre) / np.where(gains, gains, 1)
        width, ranges = self._model.width, channel_ranges(self._model)
        centre, step = self._scaling.centre[:width], self._scaling.spread[:width]
        if "transfer" in self._model.header:  # then its scaling is that of an earlier master
            centre, step = ranges.mean(axis=0), np.ptp(ranges, axis=0) / _USUAL_RANGE
        stretch = (training.std(axis=0) / np.maximum(self._probes.std(axis=0), 1e-9))[:width]
        reach = training.mean(axis=0)[:width] * step
        reach = reach + (ranges - centre) * stretch * np.sign(gains[:width])
        # A dead channel is not used, so it may show nearly anything.
        anything = np.array([[-1], [1]]) * (abs(centre) + np.ptp(ranges, axis=0))
        return np.asarray(pairs.unit.inputs.mean(axis=0) + np.where(gains[:width], reach, anything))


def _columns(model: Model) -> tuple[list[int], list[int], list[int]]:
    """The features that are gas sensors, the temperature, and the saturation pressure."""
    gas = gas_columns(model)
    vapour = [stage for stage in model.chains["features"] if stage["kind"] == "vapour"]
    if vapour:
        return gas, vapour[0]["columns"][:1], [model.width]
    named = [i for i, name in enumerate(model.channels) if names.is_temperature(name)]
    return gas, [i for i in named[:1] if i not in gas], []
