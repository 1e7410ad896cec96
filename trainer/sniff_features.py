"""Plan a sniff model's inputs: its channels, its instants, the baseline and the pooling."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.choices import check_choice

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

log = logging.getLogger(__name__)

# The first carries best to other days and units, and the last worst.
BASELINES = ("ratio", "difference", "none")

_POOLED_INSTANTS = range(12, 21)
_MAX_FAULTY = 0.05  # the share of sniffs that are dropped for a channel's sake
_ONSET = 0.05  # of the full response


def pool_window(instants: int) -> int:
    """How many instants to average into one, so that the fewest are left over."""
    if instants < 2 * _POOLED_INSTANTS[0]:
        return 1
    return instants // min(_POOLED_INSTANTS, key=lambda count: (instants % count, -count))


def usable_channels(curves: Floats, names: Sequence[str]) -> list[int]:
    """`curves` has shape (n_sniffs, n_channels, n_instants), with NaN for a missing curve."""
    curves = curves[~np.isnan(curves).all(axis=(1, 2))]
    kept = []
    for number, name in enumerate(names):
        own = curves[:, number]
        missing = np.isnan(own[:, 0])
        if not len(own) or missing.mean() > _MAX_FAULTY:
            reason = f"it is missing in {missing.sum()} of the {len(own)} sniffs"
        elif np.ptp(own[~missing]) == 0:
            reason = "it never changes"
        elif own.shape[1] == 1 and len(own) > 5 and np.ptp(np.diff(own[:, 0])) == 0:
            reason = "it only counts the rows"
        else:
            kept.append(number)
            continue
        log.warning("%r is not taken as a channel: %s", name, reason)
    return kept


def baseline_stages(curves: Floats, wanted: str | None) -> dict[str, list["Stage"]]:
    """The stages for each way of using the baseline that the curves allow, or the wanted one."""
    instants = curves.shape[2]
    stage = {"kind": "baseline", "instants": instants, "count": _baseline_instants(curves)}
    ways: dict[str, list[Stage]] = {}
    if instants > 1:
        if curves.min() > 0:
            ways["ratio"] = [stage | {"ratio": True}]
        ways["difference"] = [stage | {"ratio": False}]
    ways["none"] = []
    if wanted is None:
        return ways
    if check_choice("baseline", wanted, BASELINES) not in ways:
        lack = "values above zero" if instants > 1 else "sniffs of more than one instant"
        raise StreetnoseError(f"--baseline {wanted} needs {lack}")
    return {wanted: ways[wanted]}


def _baseline_instants(curves: Floats) -> int:
    """Those before the mean curves begin to move, each sensor counting by its signal to noise."""
    mean = curves.mean(axis=0)
    moved = mean - mean[:, :1]
    roughness = np.median(abs(np.diff(curves, axis=2, prepend=curves[:, :, :1])), axis=(0, 2))
    scale = roughness + 0.05 * abs(moved).max(axis=1) + 1e-300
    distance = np.linalg.norm(moved / scale[:, None], axis=0)
    return max(1, int(np.argmax(distance > _ONSET * distance.max())))
