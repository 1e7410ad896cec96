"""Weather memory: how far each signal stands from its own recent past."""

from streetnose.edge.core.stages import Stage, check_columns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.interfaces import Block, Ops

_MAX_SCALES = 16


class Memory(Stage):
    """Appends each column minus its exponential mean, for each time scale in turn.

    A signal is taken to move in a straight line between rows. Over `t` seconds with a change `c`,
    and r = t / scale, a departure `d` then becomes exactly

        d * exp(-r) + c * (1 - exp(-r)) / r

    so the sampling period does not matter, and a row with a missing signal is just a gap.

    The state is the departures, the last signals, 1 once there were any, and the seconds since.
    All zeros is a fresh start.
    """

    def __init__(self, ops: "Ops", width: int, columns: list[int], seconds: list[float]) -> None:
        if not 0 < len(seconds) <= _MAX_SCALES or len(columns) > width or min(seconds) <= 0:
            raise ValueError("a memory needs distinct columns and a few positive time scales")
        self._columns = check_columns(columns, width)
        self._repeated = list(range(len(columns))) * len(seconds)
        self._rates = ops.constant([1 / scale for scale in seconds for _ in columns])
        self.state_size = len(self._repeated) + len(columns) + 2
        super().__init__(ops, width + len(self._repeated))

    def step(self, block: "Block", elapsed: "Block", state: "Block") -> "tuple[Block, Block]":
        ops = self.ops
        count = len(self._repeated)
        change, span, held = self._moves(
            ops.take(block, self._columns), elapsed, ops.take(state, range(count, self.state_size))
        )
        ratio = ops.each(lambda t, rate: t * rate, span, self._rates)
        decay = ops.each(lambda r: ops.exp(0.0 - r), ratio)
        push = ops.each(self._push, ops.take(change, self._repeated), ratio, decay)
        departures = ops.scan(decay, push, ops.take(state, range(count)))
        return ops.join([block, departures]), ops.join([ops.last(departures), held])

    def _moves(
        self, signals: "Block", elapsed: "Block", held: "Block"
    ) -> "tuple[Block, Block, Block]":
        """The change and the seconds since the last complete row; zero on an incomplete one."""
        ops, where, count = self.ops, self.ops.where, len(self._columns)
        elapsed = ops.each(lambda t: where(t > 0.0, t, 0.0), elapsed)
        absent = ops.each(lambda total: where(ops.is_nan(total), 1.0, 0.0), ops.row_sums(signals))
        arriving = [
            ops.each(lambda x, a: where(a > 0.0, 0.0, x), signals, absent),
            ops.each(lambda a: 1.0 - a, absent),
            ops.each(lambda a, t: a * t, absent, elapsed),
        ]
        after = ops.scan(absent, ops.join(arriving), held)
        before = ops.previous(after, held)
        change = ops.each(
            lambda new, old, seen: (new - old) * seen,
            ops.take(after, range(count)),
            ops.take(before, range(count)),
            ops.take(before, [count]),
        )
        waited = ops.take(before, [count + 1])
        span = ops.each(lambda w, t, a: (w + t) * (1.0 - a), waited, elapsed, absent)
        return change, span, ops.last(after)

    def _push(self, change: float, r: float, decay: float) -> float:
        # Near r = 0 the quotient loses its digits, so its series stands in.
        small = r < 0.01
        quotient = (1.0 - decay) / self.ops.where(small, 1.0, r)
        share: float = self.ops.where(small, 1.0 - r * (0.5 - r / 6.0), quotient)
        return change * share
