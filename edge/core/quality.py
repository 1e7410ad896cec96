"""Reasons to doubt a prediction, as bits of one number."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.interfaces import Block, Ops
    from streetnose.protocol.model import Model

REASONS = ("missing", "warming_up", "stuck", "out_of_range", "saturated", "unknown")
MISSING, WARMING_UP, STUCK, OUT_OF_RANGE, SATURATED, UNKNOWN = 1, 2, 4, 8, 16, 32

WARM_UP_SECONDS = 4 * 3600  # what an electrochemical cell takes to settle
RESTART_GAP_SECONDS = 6 * 3600
STUCK_SECONDS, STUCK_ROWS = 3600, 10
RANGE_MARGIN = 0.1  # of a channel's training range, on each side
SNIFF_RANGE_MARGIN = 1.0  # baselines drift from day to day, and a model allows for that
UNCERTAINTY_MARGIN = 2  # times the largest uncertainty of a training row


def describe_quality(flags: int) -> str:
    return "+".join(name for bit, name in enumerate(REASONS) if flags >> bit & 1) or "ok"


def _any(ops: "Ops", ones_and_zeros: "Block") -> "Block":
    return ops.each(lambda count: ops.where(count > 0.0, 1.0, 0.0), ops.row_sums(ones_and_zeros))


def _run_length(ops: "Ops", going_on: "Block", steps: "Block", start: "Block") -> "Block":
    """The sum of the steps since `going_on` was last 0."""
    return ops.scan(going_on, ops.each(lambda g, step: g * step, going_on, steps), start)


class SensorWatch:
    """Follows the gas sensors' columns, and gives the flags WARMING_UP and STUCK."""

    def __init__(self, ops: "Ops", columns: list[int], period: float) -> None:
        self._ops = ops
        self._columns = columns
        self._longest_gap = max(RESTART_GAP_SECONDS, 2.0 * period)
        # Seconds silent and running, seconds and rows unchanged, and the last values.
        self.state_size = 4 + len(columns)

    def step(self, block: "Block", elapsed: "Block", state: "Block") -> "tuple[Block, Block]":
        ops, where = self._ops, self._ops.where
        sensors = ops.take(block, self._columns)
        present = _any(ops, ops.each(lambda x: where(ops.is_nan(x), 0.0, 1.0), sensors))
        was_silent = ops.take(state, [0])
        silent = _run_length(ops, ops.each(lambda p: 1.0 - p, present), elapsed, was_silent)
        unbroken = ops.each(
            lambda before, t: where(before + t > self._longest_gap, 0.0, 1.0),
            ops.previous(silent, was_silent),
            elapsed,
        )
        running = _run_length(ops, unbroken, elapsed, ops.take(state, [1]))

        before = ops.previous(sensors, ops.take(state, range(4, self.state_size)))
        movement = ops.row_sums(ops.each(lambda x, b: abs(x - b), sensors, before))
        same = ops.each(lambda m: where((m > 0.0) | ops.is_nan(m), 0.0, 1.0), movement)
        unchanged = _run_length(ops, same, ops.join([elapsed, same]), ops.take(state, [2, 3]))

        flags = ops.each(
            lambda on, seconds, rows: (
                where(on < WARM_UP_SECONDS, WARMING_UP, 0.0)
                + where((seconds < STUCK_SECONDS) | (rows < STUCK_ROWS), 0.0, STUCK)
            ),
            running,
            ops.take(unchanged, [0]),
            ops.take(unchanged, [1]),
        )
        return flags, ops.last(ops.join([silent, running, unchanged, sensors]))


class TrainingRange:
    """Gives the flag OUT_OF_RANGE to rows that are well outside what training saw.

    The uncertainty grows with the features' distance from training, so it also tells of a jolt
    that lingers in the weather memory, and of channels that are odd only together.
    """

    def __init__(self, ops: "Ops", model: "Model") -> None:
        self._ops = ops
        instants = range(model.instants or 1)
        ranges = [(c["low"], c["high"]) for c in model.header["channels"] for _ in instants]
        margin = SNIFF_RANGE_MARGIN if model.instants else RANGE_MARGIN
        lows = [low - margin * (high - low) for low, high in ranges]
        highs = [high + margin * (high - low) for low, high in ranges]
        widest = UNCERTAINTY_MARGIN * model.header["target"]["largest_uncertainty"]
        self._low, self._high = ops.constant(lows + [0.0]), ops.constant(highs + [widest])

    def apply(self, block: "Block", uncertainty: "Block") -> "Block":
        ops, where = self._ops, self._ops.where
        outside = ops.each(
            lambda x, low, high: where((x < low) | (x > high), 1.0, 0.0),
            ops.join([block, uncertainty]),
            self._low,
            self._high,
        )
        return ops.each(lambda flag: flag * OUT_OF_RANGE, _any(ops, outside))
