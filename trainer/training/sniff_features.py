"""Plan a sniff model's inputs: its channels, its instants, the baseline and the pooling."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats, to_matrix
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.choices import check_choice
from streetnose.trainer.methods.folds import at_most
from streetnose.trainer.methods.lowering import in_32_bits

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

log = logging.getLogger(__name__)

# The first carries best to other days and units, and the last worst.
BASELINES = ("ratio", "difference", "none")

_POOLED_INSTANTS = range(12, 21)
_MAX_FAULTY = 0.05  # the share of sniffs that are dropped for a channel's sake
_LAST_NUMBERS = (2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1)
_LEAP = 1e5
_FLOOR = 0.1  # of the lowest value in training
_MAX_SNIFFS = 200
_ONSET = 0.05  # of the full response


def pool_window(instants: int) -> int:
    """How many instants to average into one, so that the fewest are left over."""
    if instants < 2 * _POOLED_INSTANTS[0]:
        return 1
    return instants // min(_POOLED_INSTANTS, key=lambda count: (instants % count, -count))


def pool_stages(window: int) -> list["Stage"]:
    return [{"kind": "pool", "window": window}] if window > 1 else []


def usable_channels(
    curves: Floats, names: Sequence[str], files: pd.Index, classes: bool, named: bool
) -> list[int]:
    """`curves` has shape (n_sniffs, n_channels, n_instants), with NaN for a missing curve.

    A fault that only some sniffs have can give their class away, so with `classes` one such sniff
    rules a channel out. A channel that the user `named` may be constant.
    """
    missing, still = np.isnan(curves[:, :, 0]), np.ptp(curves, axis=2) == 0
    is_table = curves.shape[2] == 1
    # A sniff that is spoilt throughout is no fault of any one channel.
    whole = ~(missing | (still & (classes and not is_table))).all(axis=1)
    curves, missing, still = curves[whole], missing[whole], still[whole]
    count, kept = len(curves), []
    allowed = 0 if classes and not is_table else _MAX_FAULTY * count

    def among(faulty: NDArray[np.bool_]) -> str:
        first = "".join(f", such as {file}" for file in files[whole][faulty][:1])
        return f"in {faulty.sum()} of the {count} sniffs{first}"

    for number, name in enumerate(names):
        own = curves[~missing[:, number], number]
        if not len(own) or count - len(own) > allowed:
            reason = f"it is missing {among(missing[:, number])}"
        elif (overflows := _overflows(curves[:, number])).any():
            reason = f"it overflows {among(overflows)}"
        elif named:
            reason = ""
        elif np.ptp(own) == 0:
            reason = "it never changes"
        elif classes and not is_table and still[:, number].any():
            reason = f"it is constant {among(still[:, number])}"
        elif is_table and len(own) > 5 and np.ptp(np.diff(own[:, 0])) == 0:
            reason = "it only counts the rows"
        else:
            reason = ""
        if reason:
            log.warning("%r is not taken as a channel: %s", name, reason)
        else:
            kept.append(number)
    return kept


def _overflows(curves: Floats) -> NDArray[np.bool_]:
    """Those that reach the end of a 16 or 32-bit number, or leap far beyond all usual values."""
    peaks = abs(curves).max(axis=1)
    usual = np.nanmedian(peaks)
    return np.asarray(np.isin(peaks, _LAST_NUMBERS) | ((peaks > _LEAP * usual) & (usual > 0)))


def baseline_stages(curves: Floats, wanted: str | None, floored: bool) -> dict[str, list["Stage"]]:
    """The stages for each way of using the baseline that the curves allow, or the wanted one."""
    instants = curves.shape[2]
    stage = {"kind": "baseline", "instants": instants, "count": response_span(curves)[0]}
    ways: dict[str, list[Stage]] = {}
    if instants > 1:
        if curves.min() > 0:
            # Noise must not push a value to zero, where it would have no ratio.
            lowest = in_32_bits(_FLOOR * curves.min(axis=(0, 2)).repeat(instants))
            ways["ratio"] = [{"kind": "floor", "low": to_matrix(lowest)}] if floored else []
            ways["ratio"].append(stage | {"ratio": True})
        ways["difference"] = [stage | {"ratio": False}]
    ways["none"] = []
    if wanted is None:
        return ways
    if check_choice("baseline", wanted, BASELINES) not in ways:
        lack = "values above zero" if instants > 1 else "sniffs of more than one instant"
        raise StreetnoseError(f"--baseline {wanted} needs {lack}")
    return {wanted: ways[wanted]}


def response_span(curves: Floats) -> tuple[int, int]:
    """The instants before the mean curves begin to move, and those up to their peak.

    Each sensor counts by its signal to noise.
    """
    curves = curves[at_most(len(curves), _MAX_SNIFFS)]
    mean = curves.mean(axis=0)
    moved = mean - mean[:, :1]
    roughness = np.median(abs(np.diff(curves, axis=2, prepend=curves[:, :, :1])), axis=(0, 2))
    scale = roughness + 0.05 * abs(moved).max(axis=1) + 1e-300
    distance = np.linalg.norm(moved / scale[:, None], axis=0)
    return max(1, int(np.argmax(distance > _ONSET * distance.max()))), int(distance.argmax()) + 1
