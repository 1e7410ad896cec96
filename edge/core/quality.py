"""Reasons to doubt a prediction, as bits of one number."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.interfaces import Block, Ops
    from streetnose.protocol.model import Model

REASONS = ("missing", "warming_up", "out_of_range", "saturated")
MISSING, WARMING_UP, OUT_OF_RANGE, SATURATED = 1, 2, 4, 8

WARM_UP_SECONDS = 4 * 3600  # what an electrochemical cell takes to settle
RESTART_GAP_SECONDS = 6 * 3600
RANGE_MARGIN = 0.1  # of the training range, on each side


def describe_quality(flags: int) -> str:
    return "+".join(name for bit, name in enumerate(REASONS) if flags >> bit & 1) or "ok"


class WarmUp:
    """Gives 1 for the rows soon after a start or a long silence, and otherwise 0."""

    state_size = 2  # seconds of silence, seconds of running

    def __init__(self, ops: "Ops", period: float) -> None:
        self._ops = ops
        self._longest_gap = max(RESTART_GAP_SECONDS, 2.0 * period)

    def step(self, block: "Block", elapsed: "Block", state: "Block") -> "tuple[Block, Block]":
        ops, where = self._ops, self._ops.where
        was_silent, was_running = ops.take(state, [0]), ops.take(state, [1])
        values = ops.row_sums(ops.each(lambda x: where(ops.is_nan(x), 0.0, 1.0), block))
        empty = ops.each(lambda count: where(count > 0.0, 0.0, 1.0), values)
        silent = ops.scan(empty, ops.each(lambda e, t: e * t, empty, elapsed), was_silent)
        unbroken = ops.each(
            lambda before, t: where(before + t > self._longest_gap, 0.0, 1.0),
            ops.previous(silent, was_silent),
            elapsed,
        )
        running = ops.scan(unbroken, ops.each(lambda u, t: u * t, unbroken, elapsed), was_running)
        warming = ops.each(lambda t: where(t < WARM_UP_SECONDS, 1.0, 0.0), running)
        return warming, ops.last(ops.join([silent, running]))


class TrainingRange:
    """Gives 1 for the rows in which a channel is well outside what training saw."""

    def __init__(self, ops: "Ops", model: "Model") -> None:
        self._ops = ops
        ranges = [(channel["low"], channel["high"]) for channel in model.header["channels"]]
        self._low = ops.constant([low - RANGE_MARGIN * (high - low) for low, high in ranges])
        self._high = ops.constant([high + RANGE_MARGIN * (high - low) for low, high in ranges])

    def apply(self, block: "Block") -> "Block":
        ops, where = self._ops, self._ops.where
        outside = ops.each(
            lambda x, low, high: where((x < low) | (x > high), 1.0, 0.0),
            block,
            self._low,
            self._high,
        )
        return ops.each(lambda count: where(count > 0.0, 1.0, 0.0), ops.row_sums(outside))
