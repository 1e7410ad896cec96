"""Fit a concentration to sniffs, with the baseline that validates best."""

from functools import partial
from typing import Any

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer import methods
from streetnose.trainer.methods.folds import Indices, rmse
from streetnose.trainer.methods.kernel_ridge import kernel_ridge
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.regression import Regression
from streetnose.trainer.methods.uncertainty import uncertainty_stages
from streetnose.trainer.methods.wander import Wander
from streetnose.trainer.progress import each
from streetnose.trainer.training.sniff_features import pool_window
from streetnose.trainer.training.sniff_fit import Fit, Lesson

METHODS = ("kernel", "svr")

# Validation within one unit cannot see how well a baseline carries, so it must lose by this much.
_CLEAR_LOSS = 1.5


def fit_concentration(lesson: Lesson, method: str, baseline: str | None) -> Fit:
    y, (_, channels, instants) = lesson.y, lesson.curves.shape
    window = 1 if method == "svr" else pool_window(instants)
    instants //= window
    ways = {name: (stages, X) for name, stages, X in lesson.features(window, baseline)}
    fits = {
        name: _fit(method, ways[name][1], lesson, instants) for name in each("validating", ways)
    }
    misses = {name: y - own.held_out for name, own in fits.items()}
    least = min(map(_usual_miss, misses.values()))
    baseline = next(name for name in fits if _usual_miss(misses[name]) <= _CLEAR_LOSS * least)

    (stages, X), best = ways[baseline], fits[baseline]
    margin = uncertainty_stages(X, misses[baseline], lesson.blocks, instants)
    wander = Wander.of(X.reshape(len(y), channels, instants), y)
    return Fit(
        baseline,
        {"features": stages, "prediction": best.stages, "uncertainty": margin},
        partial(_estimator, method, X, y.copy(), lesson.blocks, instants),
        X,
        {"spread": y.std(), "largest_uncertainty": run_stages(margin, X).max()},
        {
            "rmse": rmse(misses[baseline]),
            "baselines": {name: {"rmse": rmse(own)} for name, own in misses.items()},
        },
        [
            {"wander": scatter, "response": curve.tolist()}
            for scatter, curve in zip(wander.scatter, wander.curves, strict=True)
        ],
    )


def _fit(method: str, X: Floats, lesson: Lesson, instants: int) -> Regression:
    if method == "kernel":
        return kernel_ridge(X, lesson.y, lesson.blocks, instants)
    estimator = _estimator(method, X, lesson.y, lesson.blocks, instants)
    return Regression(estimator.to_stages(), estimator.held_out_)


def _estimator(method: str, X: Floats, y: Floats, blocks: Indices, instants: int) -> Any:
    return sniff_regressor(method, instants).fit(X, y, blocks)


def sniff_regressor(method: str, instants: int) -> Any:
    return methods.KernelRegressor(instants) if method == "kernel" else methods.PatternSearchSVR()


def _usual_miss(misses: Floats) -> float:
    """The mean less the worst tenth, so that a few spoilt sniffs do not decide."""
    return float(np.sort(abs(misses))[: len(misses) - len(misses) // 10].mean())
