"""The default map for logs: each of the master's features from the unit's own and its weather.

All signals here are standardized by the master's training, and so are the constants.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.methods.folds import Indices
from streetnose.trainer.methods.relevance import centred_moments
from streetnose.trainer.methods.transfer.bayes import Belief, averaged_update

# How far a unit is expected to be from the identity. Cells differ most in their zero current,
# which follows temperature; any two thermometers differ in gain and lag.
_GAIN, _TEMPERATURE, _SATURATION, _CELL_OTHER, _WEATHER_OTHER = 0.15, 0.8, 0.2, 0.03, 0.05
# The least noise believed in a sample's mean and in a part of it. Less would let one day's
# chance misfit pass for a law. A part counts for little, since cells differ in how fast they are.
_NOISES = np.array([[0.08], [0.2]])
_NOISE_ROWS = 10  # how many rows that belief is worth
PERSISTENCE = 0.6  # the correlation of the errors of consecutive samples
_TAILS = 10
_ITERATIONS = 4
# In one day, warmth and drying go together. A difference that is put down to the wrong one costs
# dearly in another season, so the evidence weighs these: how much of the expected difference in
# temperature there is, and by what share the units differ in each of a cell's weather effects.
_THERMAL_SHARES, _EFFECT_SHARES = (1.0, 0.3, 0.07), (0.0, 0.3, 0.8)
_EFFECT_PENALTY = 0.02
_CLOSED = 0.1


@dataclass(frozen=True)
class Roles:
    """Which columns are what. All but the gas sensors are weather."""

    width: int
    gas: list[int]
    temperature: list[int]
    saturation: list[int]
    effects: Floats  # of each weather feature on each of the master's gas sensors, in rows

    @classmethod
    def of(
        cls, rows: Floats, y: Floats, gas: list[int], temperature: list[int], saturation: list[int]
    ) -> Self:
        """`rows` and `y` stand for the master's training."""
        weather = np.delete(np.arange(rows.shape[1]), gas)
        causes = np.column_stack([rows[:, weather], (y - y.mean()) / (y.std() or 1)])
        gram = causes.T @ causes + _EFFECT_PENALTY * len(rows) * np.eye(causes.shape[1])
        effects = np.zeros((len(gas), rows.shape[1]))
        effects[:, weather] = np.linalg.solve(gram, causes.T @ rows[:, gas])[:-1].T
        return cls(rows.shape[1], gas, temperature, saturation, effects)

    def prior(self) -> Belief:
        """Row j is for the coefficients of master[j] - unit[j] on the unit's features."""
        spreads = np.full((self.width, self.width), _WEATHER_OTHER)
        spreads[:, self.gas] = 0
        spreads[self.gas] = _CELL_OTHER
        spreads[np.ix_(self.gas, self.temperature)] = _TEMPERATURE
        spreads[np.ix_(self.gas, self.saturation)] = _SATURATION
        np.fill_diagonal(spreads, _GAIN)
        return Belief.independent(spreads**2)

    def variants(self, prior: Belief) -> Floats:
        """Other prior covariances for the gas sensors' rows."""
        factors = np.ones((len(_THERMAL_SHARES), 1, self.width))
        factors[:, 0, self.temperature + self.saturation] = np.array(_THERMAL_SHARES)[:, None]
        scaled = prior.covariance[self.gas] * factors[..., None] * factors[..., None, :]
        effects = Belief.independent(self.effects**2).covariance
        return np.vstack([scaled + share**2 * effects for share in _EFFECT_SHARES])


@dataclass(frozen=True)
class CellMap:
    """master = master_centre + (I + belief.mean) @ (unit - unit_centre)."""

    LEAST_NOISE: ClassVar[float] = float(_NOISES[0, 0])

    belief: Belief
    master_centre: Floats
    unit_centre: Floats

    @classmethod
    def fit(
        cls,
        master: Floats,
        unit: Floats,
        sample: Indices,
        positions: Floats,
        prior: Belief,
        roles: Roles | None,
    ) -> Self:
        """Rows are parts of samples. `sample` numbers them, rising; `positions` times the samples.

        Within a sample the gas often moves while the temperature does not, which tells the two
        apart when the samples are few. With `roles`, variants of the prior are weighed too.
        """
        width, table = unit.shape[1], np.column_stack([unit, master - unit])
        means = sample_means(table, sample)
        between, centre = centred_moments(means, positions, PERSISTENCE)
        deviations = table - means[sample]
        moments = np.array([between, deviations.T @ deviations])
        gram, cross = moments[:, :width, :width], moments[:, width:, :width]
        totals = np.diagonal(moments, axis1=1, axis2=2)[:, width:]
        counts = np.array([[len(means) - 1], [len(table) - len(means)]])

        noise, loose = np.tile(_NOISES**2, width), prior
        for _ in range(_ITERATIONS):
            precision = np.tensordot(1 / noise, gram, (0, 0))
            information = np.einsum("gj,gja->ja", 1 / noise, cross)
            belief = loose.updated(precision, information)
            loose = prior.loosened(belief, _TAILS)
            squares = totals - 2 * (cross * belief.mean).sum(axis=2)
            squares += np.einsum("jab,gab->gj", belief.second_moments, gram)
            noise = (squares + _NOISE_ROWS * _NOISES**2) / (counts + _NOISE_ROWS)
            noise = np.maximum(noise, _NOISES**2)

        if roles:
            gas, variants = roles.gas, roles.variants(loose)
            cells = averaged_update(prior.mean[gas], variants, precision[gas], information[gas])
            belief.mean[gas], belief.covariance[gas] = cells.mean, cells.covariance
        return cls(belief, centre[:width] + centre[width:], centre[:width])

    @property
    def weights(self) -> Floats:
        return np.eye(len(self.unit_centre)) + self.belief.mean

    def doubt(self, slopes: Floats) -> Floats:
        """Q such that d'Qd is the variance of a model's output, d being master - master_centre."""
        back = undone(self.weights)
        return np.asarray(back.T @ np.tensordot(slopes**2, self.belief.covariance, 1) @ back)


def undone(weights: Floats) -> Floats:
    """The inverse, except in directions that a dead sensor has all but closed."""
    left, values, right = np.linalg.svd(weights)
    return np.asarray((right.T * values / (values**2 + _CLOSED**2)) @ left.T)


def sample_means(parts: Floats, sample: Indices) -> Floats:
    counts = np.bincount(sample)
    return np.asarray(np.add.reduceat(parts, np.cumsum(counts) - counts) / counts[:, None])
