"""Linear regression with a prior, which is what lets a few samples settle many coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats

# The built-in prior counts as much as so many units of a fleet.
_OWN_UNITS = 2.0


@dataclass(frozen=True)
class Belief:
    """For each of several regressions, a normal distribution of its coefficients."""

    mean: Floats  # (n_regressions, n_coefficients)
    covariance: Floats  # (n_regressions, n_coefficients, n_coefficients)

    @classmethod
    def independent(cls, variances: Floats) -> "Belief":
        return cls(np.zeros_like(variances), variances[:, :, None] * np.eye(variances.shape[1]))

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.covariance, axis1=1, axis2=2)

    @property
    def second_moments(self) -> Floats:
        return self.covariance + _outer(self.mean)

    def updated(self, precision: Floats, information: Floats) -> "Belief":
        """After data with X'X / noise and X'y / noise. A variance of zero fixes a coefficient."""
        identity = np.eye(self.mean.shape[1])
        covariance = np.linalg.solve(identity + self.covariance @ precision, self.covariance)
        surprise = information[..., None] - precision @ self.mean[..., None]
        return Belief(
            self.mean + (covariance @ surprise)[..., 0], np.asarray(covariance, np.float64)
        )

    def loosened(self, posterior: "Belief", tails: float) -> "Belief":
        """This prior, as if it had Student's tails with so many degrees of freedom.

        It then holds a coefficient that the data say little about, and lets go of one that they
        show to be far out.
        """
        found = (posterior.mean - self.mean) ** 2 + np.maximum(posterior.variances, 0)
        ratios = np.divide(
            found, self.variances, out=np.ones_like(found), where=self.variances > 1e-12
        )
        stretch = np.sqrt((tails + ratios) / (tails + 1))
        return Belief(self.mean, self.covariance * stretch[:, :, None] * stretch[:, None, :])


def averaged_update(
    mean: Floats, covariances: Floats, precision: Floats, information: Floats
) -> Belief:
    """The posterior under several priors for each regression, each counting by its evidence.

    `covariances` has one more axis in front than a belief's.
    """
    found = Belief(mean, covariances).updated(precision, information)
    surprise = information - (precision @ mean[..., None])[..., 0]
    costs = np.linalg.slogdet(np.eye(mean.shape[-1]) + covariances @ precision)[1]
    evidence = (((found.mean - mean) * surprise).sum(axis=-1) - costs) / 2
    shares = np.exp(evidence - evidence.max(axis=0))
    shares /= shares.sum(axis=0)
    average = np.einsum("pj,pja->ja", shares, found.mean)
    return Belief(
        average, np.einsum("pj,pjab->jab", shares, found.second_moments) - _outer(average)
    )


def fleet_priors(prior: Belief, units: Sequence[Belief]) -> list[Belief]:
    """For each unit, the prior drawn towards what all the other units were found to be like."""
    squares = [unit.second_moments for unit in units]
    total, total_square = sum(unit.mean for unit in units), sum(squares)
    count, priors = _OWN_UNITS + len(units) - 1, []
    for unit, square in zip(units, squares, strict=True):
        mean = (total - unit.mean) / count
        spread = (_OWN_UNITS * prior.covariance + total_square - square) / count - _outer(mean)
        priors.append(Belief(mean, spread))
    return priors


def root(covariance: Floats) -> Floats:
    """Rows R with R'R equal to a covariance."""
    variances, directions = np.linalg.eigh((covariance + covariance.T) / 2)
    return np.asarray((directions * np.sqrt(np.maximum(variances, 0))).T)


def _outer(rows: Floats) -> Floats:
    return rows[..., :, None] * rows[..., None, :]
