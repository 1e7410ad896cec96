"""Standardization of sensor responses, as in Laref et al. (2018), lowered to stages."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from streetnose.edge.linux.numpy_ops import Floats, gaussian_to
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.methods.base import Transformer
from streetnose.trainer.methods.kernel import Settings, solve_each
from streetnose.trainer.methods.lowering import Expansion, affine_stage, run_stages
from streetnose.trainer.methods.scaling import Scaling

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

_COMPONENTS = 5
MAX_LOWERED_WIDTH = 1_500  # a full square matrix must fit in a model file


class Standardization(Transformer):
    """A map from a unit's responses to the master's."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """X is the unit's samples and y the master's, each of shape (n_samples, n_features)."""
        unit, master = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        self.stages_ = self._stages(
            unit, np.asarray(master, dtype=np.float64).reshape(len(unit), -1)
        )
        return self

    def to_stages(self) -> list["Stage"]:
        check_is_fitted(self)
        return self.stages_

    def transform(self, X: ArrayLike) -> Floats:
        return run_stages(self.to_stages(), validate_data(self, X, dtype=np.float64, reset=False))

    def _stages(self, unit: Floats, master: Floats) -> list["Stage"]:
        raise NotImplementedError


class DirectStandardization(Standardization):
    """X F, with F = pinv(S2) S1 from the unit's samples S2 and the master's S1: equations 1, 2."""

    def _stages(self, unit: Floats, master: Floats) -> list["Stage"]:
        inverse = np.linalg.pinv(unit, rcond=max(unit.shape) * np.finfo(float).eps)
        if 2 * len(unit) < unit.shape[1]:  # then F is larger than its two factors
            return [affine_stage(inverse.T), affine_stage(master.T)]
        return [affine_stage((inverse @ master).T)]


class SVRStandardization(Standardization):
    """An epsilon-SVR for each of the master's responses: section 3.2, with the paper's settings.

    The inputs are standardized over the samples, so `delta` counts in standard deviations; `C` and
    `epsilon` are in the responses' units. All the SVRs have the samples for their support
    vectors, so together they are one row of kernel values and one product.
    """

    def __init__(self, C: float = 2000.0, delta: float = 30.0, epsilon: float = 1e-4) -> None:
        self.C = C
        self.delta = delta
        self.epsilon = epsilon

    def _stages(self, unit: Floats, master: Floats) -> list["Stage"]:
        if not (self.C > 0 and self.delta > 0 and self.epsilon >= 0):
            raise ValueError("C and delta must be above zero, and epsilon at least zero")
        scaling, settings = Scaling.of(unit), Settings(self.C, 0.5 / self.delta**2, self.epsilon)
        vectors, width = scaling.apply(unit), unit.shape[1]
        weights, biases = solve_each(
            gaussian_to(vectors, settings.gamma)(vectors), master, settings
        )
        return [
            scaling.to_stage(),
            Expansion(settings.gamma, vectors, weights, 0.0).to_stage(range(width)),
            {"kind": "take", "start": width},
            Scaling(-biases, np.ones_like(biases)).to_stage(),
        ]


def piecewise(unit: Floats, master: Floats) -> list["Stage"]:
    from chemotools.adaptation import PiecewiseDirectStandardization

    _check_narrow(unit)
    # Its own default of 25 on each side is meant for spectra of hundreds of points.
    reach = int(np.clip(unit.shape[1] // 2, 1, 25))
    method = PiecewiseDirectStandardization(
        reach, min(_COMPONENTS, len(unit) - 1, reach + 1, unit.shape[1])
    )
    return _lowered(_fitted(method, unit, master), unit)


def spectral_space(unit: Floats, master: Floats) -> list["Stage"]:
    from chemotools.adaptation import SpectralSpaceTransform

    _check_narrow(unit)
    method = SpectralSpaceTransform(min(_COMPONENTS, len(unit) - 1, unit.shape[1]), with_std=True)
    return _lowered(_fitted(method, unit, master), unit)


def orthogonal_correction(X: Floats, y: Floats) -> list["Stage"]:
    """Takes out the largest direction of the standardized X that says nothing of y."""
    from chemotools.projection import OrthogonalSignalCorrection

    _check_narrow(X)
    scaling = Scaling.of(X)
    method = OrthogonalSignalCorrection(1, "fearn").fit(scaling.apply(X), y)
    return _lowered(lambda rows: scaling.restore(method.transform(scaling.apply(rows))), X)


# From the unit's samples and the master's to stages.
MAPS: dict[str, Callable[[Floats, Floats], list["Stage"]]] = {
    "svr": lambda unit, master: SVRStandardization().fit(unit, master).to_stages(),
    "ds": lambda unit, master: DirectStandardization().fit(unit, master).to_stages(),
    "pds": piecewise,
    "sst": spectral_space,
}


def _fitted(method: Any, unit: Floats, master: Floats) -> Callable[[Floats], Floats]:
    # It warns of each constant column, and a baseline's first instant is one.
    with warnings.catch_warnings(action="ignore"):
        transform: Callable[[Floats], Floats] = method.fit(unit, X_source=master).transform
    return transform


def _check_narrow(X: Floats) -> None:
    if X.shape[1] > MAX_LOWERED_WIDTH:
        raise StreetnoseError(
            f"this method takes at most {MAX_LOWERED_WIDTH} features, not {X.shape[1]}"
        )


def _lowered(transform: Callable[[Floats], Floats], samples: Floats) -> list["Stage"]:
    """The stages for any affine transform, found by probing it around the samples' mean."""
    centre = samples.mean(axis=0)
    origin, steps = transform(centre[None])[0], 1 + abs(centre)
    weights = (transform(centre + np.diag(steps)) - origin) / steps[:, None]
    return [Scaling(centre, np.ones_like(centre)).to_stage(), affine_stage(weights.T, origin)]
