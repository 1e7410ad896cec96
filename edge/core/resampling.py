"""Fit a sniff of another length or rate to the instants that a model takes."""

from streetnose.edge.core.stages import NAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    Phases = Sequence[tuple[str, float]]  # each one's name and seconds

MIN_FILLED = 0.75  # of a curve's instants, for its holes to be bridged
_MAX_STRETCH, _MAX_CUT = 1.5, 3.0
_PHASE_SLACK = 0.05  # of the cycle


def same_phases(own: "Phases", usual: "Phases") -> bool:
    """Whether they have the same names and begin at about the same times, or one is unknown."""
    if not own or not usual:
        return True
    slack, lag = _PHASE_SLACK * sum(seconds for _, seconds in usual), 0.0
    for (name, seconds), (usual_name, usual_seconds) in zip(own, usual):
        if name.lower() != usual_name.lower() or abs(lag) > slack:
            return False
        lag += seconds - usual_seconds
    return len(own) == len(usual)


def last_place(count: int, seconds: float, instants: int, period: float) -> "float | None":
    """Where the last of a sniff's `count` values falls among the instants. None if it is too far.

    With a clock on both sides that goes by time, and otherwise the sniff is stretched to fit.
    """
    if seconds and period:
        place = seconds / period
        return place if 1 / _MAX_STRETCH <= (place + 1) / instants <= _MAX_CUT else None
    return instants - 1.0 if 1 / _MAX_STRETCH <= count / instants <= _MAX_STRETCH else None


def resampled(curve: "Sequence[float]", last: float, instants: int) -> list[float]:
    """An evenly sampled curve at each instant. The host does this with numpy's `interp`."""
    step = last / max(len(curve) - 1, 1)
    known = [(index * step, value) for index, value in enumerate(curve) if value == value]
    if len(known) < MIN_FILLED * len(curve):
        return [NAN] * instants
    values, after = [], 0
    for instant in range(instants):
        while after < len(known) and known[after][0] <= instant:
            after += 1
        (start, a), (end, b) = known[max(after - 1, 0)], known[min(after, len(known) - 1)]
        values.append(a + (b - a) * (instant - start) / (end - start) if end > start else a)
    return values
