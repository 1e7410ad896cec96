"""Two logs of the same air show whether their clocks agree."""

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.align import Grid, usual_step
from streetnose.trainer.data.stream import unix_seconds

_MAX_SHIFT_SECONDS = 14 * 3600
_MIN_CHANGES, _MAX_INTERVALS = 8, 2_000
_IN_STEP, _MUCH_BETTER = 0.9, 0.3  # a correlation, and a share of what it lacks of 1
_BLOCK_SECONDS, _MIN_BLOCKS, _MAX_BLOCKS = 300, 30, 288
_LAGS = 120.0 * np.array([0, *range(-25, -1), *range(2, 26)])
_CLEAR_SCORE, _CLEAR_GAIN = 0.2, 1.3


def check_same_hours(own: pd.Series, theirs: pd.Series, name: str, grid: Grid) -> None:
    """Stop if two logs' means of a weather channel agree far better with one shifted in time."""
    if own.empty or theirs.empty:
        return
    reach = int(_MAX_SHIFT_SECONDS // grid.seconds)
    steps = np.round((unix_seconds(own.index) - grid.phase) / grid.seconds)[-_MAX_INTERVALS:]
    their_steps = np.round((unix_seconds(theirs.index) - grid.phase) / grid.seconds)
    values, their_values = own.to_numpy()[-_MAX_INTERVALS:], theirs.to_numpy()

    def agreement(shift: int) -> float:
        places = np.minimum(np.searchsorted(their_steps, steps - shift), len(their_steps) - 1)
        both = their_steps[places] == steps - shift
        changes = np.diff([values[both], their_values[places[both]]])
        usable = both.sum() > _MIN_CHANGES and changes.std(axis=1).all()
        return float(np.corrcoef(changes)[0, 1]) if usable else np.nan

    if not (unshifted := agreement(0)) < _IN_STEP:
        return
    scores = [agreement(shift) for shift in range(-reach, reach + 1)]
    if np.nanmax(scores) > _IN_STEP and 1 - np.nanmax(scores) < _MUCH_BETTER * (1 - unshifted):
        shift = int(np.nanargmax(scores)) - reach
        raise StreetnoseError(
            f"the unit's clock looks {format_duration(abs(shift) * grid.seconds)} "
            f"{'ahead of' if shift > 0 else 'behind'} the master's, to judge by their "
            f"{name!r}; correct its times"
        )


def find_lag(own: pd.DataFrame, theirs: pd.DataFrame) -> float:
    """The seconds, less than an hour, by which the unit's clock is clearly ahead, or else 0.

    It goes by the gas channels' quick changes. Weather lags by minutes from box to box anyway.
    """
    if max(usual_step(own.index), usual_step(theirs.index)) > _BLOCK_SECONDS:
        return 0.0
    blocks = own.groupby(unix_seconds(own.index) // _BLOCK_SECONDS).mean().iloc[-_MAX_BLOCKS:]
    starts = blocks.index.to_numpy() * _BLOCK_SECONDS
    adjacent = np.diff(starts) == _BLOCK_SECONDS
    if adjacent.sum() < _MIN_BLOCKS:
        return 0.0
    times, steps = unix_seconds(theirs.index), np.diff(unix_seconds(theirs.index))
    edges, scores = starts - _LAGS[:, None], np.zeros(len(_LAGS))
    for mine, masters in zip(blocks.to_numpy().T, theirs.to_numpy().T, strict=True):
        area = np.append(0, np.cumsum((masters[:-1] - masters.mean()) * steps))
        means = np.interp(edges + _BLOCK_SECONDS, times, area) - np.interp(edges, times, area)
        scores += (_shape(np.diff(means)[:, adjacent]) @ _shape(np.diff(mine)[adjacent])) ** 2
    scores /= own.shape[1]
    clear = scores.max() > max(_CLEAR_SCORE, _CLEAR_GAIN * scores[0])
    return float(_LAGS[scores.argmax()]) if clear else 0.0


def _shape(changes: Floats) -> Floats:
    """Of length 1, and with a glitch's leap cut down so that it cannot decide."""
    limit = np.quantile(abs(changes), 0.95, axis=-1, keepdims=True)
    changes = np.clip(changes, -limit, limit)
    return np.asarray(changes / (np.linalg.norm(changes, axis=-1, keepdims=True) + 1e-300))
