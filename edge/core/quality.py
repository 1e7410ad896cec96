"""Reasons to doubt a prediction, as bits of one number."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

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
    """Follows the gas sensors' columns, and gives the flags WARMING_UP and STUCK.

    They are stuck if all are unchanged for an hour, or one for its own number of seconds in
    `limits`. A coarse channel may well hold still for longer than that hour.
    """

    def __init__(
        self, ops: "Ops", columns: list[int], period: float, limits: "Sequence[float]" = ()
    ) -> None:
        self._ops = ops
        self._columns = columns
        self._longest_gap = max(RESTART_GAP_SECONDS, 2.0 * period)
        self._rates = ops.constant([1 / limit for limit in limits])
        # Seconds silent and running, seconds and rows unchanged, the last values, and how much of
        # its limit each has used.
        self._shares_from = 4 + len(columns)
        self.state_size = self._shares_from + len(limits)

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

        before = ops.previous(sensors, ops.take(state, range(4, self._shares_from)))
        still = ops.each(lambda x, b: where(x == b, 1.0, 0.0), sensors, before)
        same = ops.each(lambda n: where(n < len(self._columns), 0.0, 1.0), ops.row_sums(still))
        unchanged = _run_length(ops, same, ops.join([elapsed, same]), ops.take(state, [2, 3]))
        stuck = ops.each(
            lambda seconds, rows: where((seconds < STUCK_SECONDS) | (rows < STUCK_ROWS), 0.0, 1.0),
            ops.take(unchanged, [0]),
            ops.take(unchanged, [1]),
        )
        parts = [silent, running, unchanged, sensors]
        if self.state_size > self._shares_from:
            parts.append(self._shares_used(still, elapsed, state))
            stuck = ops.row_maxima(ops.join([stuck, parts[-1]]))

        flags = ops.each(
            lambda on, s: where(on < WARM_UP_SECONDS, WARMING_UP, 0.0) + where(s < 1.0, 0.0, STUCK),
            running,
            stuck,
        )
        return flags, ops.join([ops.last(part) for part in parts])

    def _shares_used(self, still: "Block", elapsed: "Block", state: "Block") -> "Block":
        # No row counts for over a tenth, or equal values on both sides of a gap would do.
        ops, most = self._ops, 1 / STUCK_ROWS
        steps = ops.each(lambda t, r: ops.where(t * r < most, t * r, most), elapsed, self._rates)
        used = ops.take(state, range(self._shares_from, self.state_size))
        return _run_length(ops, still, steps, used)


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
        ops = self._ops
        outside = ops.each(
            lambda x, low, high: (x < low) | (x > high),
            ops.join([block, uncertainty]),
            self._low,
            self._high,
        )
        return ops.each(lambda found: found * float(OUT_OF_RANGE), ops.row_maxima(outside))
