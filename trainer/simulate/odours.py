"""Simulated odours, in the shape of Choi and Jeong (2014): polymer sensors and solvent vapours."""

from dataclasses import replace

import numpy as np
import pandas as pd

from streetnose.trainer.data.sniffs import Sniffs

VAPOURS = (
    "acetone",
    "benzene",
    "cyclohexane",
    "ethanol",
    "heptane",
    "methanol",
    "propanol",
    "toluene",
)
PHASES = (("stabilise", 30.0), ("expose", 60.0), ("purge", 110.0))


def simulate_odours(
    count: int = 160, vapours: int = 8, channels: int = 16, period: float = 0.1, seed: int = 0
) -> Sniffs:
    """Sniffs of 200 seconds in volts, labelled `odour`, with the vapours in turn.

    The names are only names. A sensor's response to a vapour, and its speed, come from three
    made-up properties of each. From sniff to sniff the dose, the humidity, the baselines and the
    moment that the valve opens all vary.
    """
    random = np.random.default_rng(seed)
    properties, affinities = (
        random.normal(size=(len(VAPOURS), 3)),
        random.normal(size=(3, channels)),
    )
    vapour, shape = np.arange(count) % vapours, (count, 1, channels)
    sizes = 0.2 * np.exp(0.3 * properties @ affinities)[vapour, None]
    speeds = random.uniform(6, 20, channels) * np.exp(0.15 * properties[vapour, :1, None])
    dose, damp, late = random.normal(size=(3, count, 1, 1))

    seconds = np.arange(round(sum(length for _, length in PHASES) / period))[:, None] * period
    since = np.maximum(seconds - PHASES[0][1] - 0.5 * late, 0)
    exposed = np.minimum(since, PHASES[1][1])
    curve = (1 - np.exp(-exposed / speeds)) * np.exp(-(since - exposed) / (1.5 * speeds))
    response = sizes * np.exp(0.1 * dose + random.normal(0, 0.06, shape)) * curve
    baseline = random.uniform(0.8, 1.6, channels) + random.normal(0, 0.012, channels) * damp
    baseline = baseline + random.normal(0, 0.006, shape) * (1 + seconds / 200)
    volts = baseline + response + random.normal(0, 0.003, response.shape)

    labels = pd.DataFrame(
        {"odour": np.take(VAPOURS, vapour)}, [f"{n + 1:04}.csv" for n in range(count)]
    )
    names = [f"s{number + 1}" for number in range(channels)]
    return replace(
        Sniffs.from_arrays(volts.round(4), labels, names, period), cycles=[PHASES] * len(labels)
    )
