"""Simulated sniffs, in the shape of Laref et al. (2018): three NO2 sensors, 300 seconds."""

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.trainer.data.sniffs import Sniffs

_CHANNELS = ("cell_mv", "mox_a_mv", "mox_b_mv")
# For each sensor: the baseline and how much units differ in it, and the response to 25 ppb, in mV.
_BASELINES, _BASELINE_SPREADS, _RESPONSES = np.array([[230, 900, 1400], [9, 150, 300], [4, 42, 30]])
_POWERS, _SECONDS, _NOISES = np.array([[1, 0.7, 0.6], [20, 45, 70], [1, 3, 4]])
_CLEAN_SECONDS = 10


def simulate_sniffs(count: int = 508, units: int = 2, seed: int = 0) -> list[Sniffs]:
    """Return each unit's sniffs of the same gas, labelled `sample` and `no2_ppb`, 25 to 250.

    A unit has an electrochemical cell and two metal oxide sensors, which differ from other units'
    in baseline, gain, curvature, speed and response to humidity. The humidity and a small error in
    the dose change from sniff to sniff, and all units share them.
    """
    air, *own = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(1 + units))
    levels = air.permutation(np.resize(np.arange(25.0, 251, 25), count))
    doses, humidity = levels * air.normal(1, 0.03, count), air.normal(0, 1, count)
    labels = pd.DataFrame({"sample": np.arange(1, count + 1), "no2_ppb": levels})
    labels.index = pd.Index([f"{number:04}.csv" for number in labels["sample"]])
    return [Sniffs.from_arrays(_unit(r, doses, humidity), labels, _CHANNELS, 1.0) for r in own]


def _unit(random: np.random.Generator, doses: Floats, humidity: Floats) -> Floats:
    def varied(values: Floats | float, share: float) -> Floats:
        return np.asarray(values * np.exp(random.normal(0, share, 3)))

    sniffs = (len(doses), 1, 3)
    dose, damp = doses[:, None, None] / 25, humidity[:, None, None]
    exposed = np.maximum(np.arange(300.0) - _CLEAN_SECONDS, 0)[:, None]
    rise = 1 - np.exp(-exposed / varied(_SECONDS, 0.15))
    response = varied(_RESPONSES, 0.25) * dose ** varied(_POWERS, 0.05) * rise
    response *= 1 + varied(0.04, 0.3) * damp + random.normal(0, 0.03, sniffs)
    baseline = _BASELINES + _BASELINE_SPREADS * random.normal(size=3)
    baseline = baseline + _RESPONSES * (varied(0.3, 0.3) * damp + random.normal(0, 0.15, sniffs))
    return np.asarray(baseline + response + _NOISES * random.normal(size=response.shape)).round(2)
