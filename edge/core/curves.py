"""The stages for sniffs. A row is each channel's whole curve, one channel after another."""

from array import array

from streetnose.edge.core.stages import NAN, Stage, check_columns, check_shape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.interfaces import Block, Ops
    from streetnose.protocol.model import Matrix

MAX_WINDOW_CELLS = 2_000_000


def _check_divides(part: int, whole: int) -> int:
    if not (isinstance(part, int) and part > 0 and whole % part == 0):
        raise ValueError(f"{whole} inputs do not divide into runs of {part}")
    return part


class Baseline(Stage):
    """Each curve against the mean b of its first `count` instants: log(b / x), or x - b."""

    def __init__(self, ops: "Ops", width: int, instants: int, count: int, ratio: bool) -> None:
        super().__init__(ops, width)
        self._instants = _check_divides(instants, width)
        if not (isinstance(count, int) and 0 < count <= instants):
            raise ValueError(f"a baseline of {count} instants does not fit in {instants}")
        self._count = count
        self._compare = self._log_ratio if ratio else self._difference

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        curves = ops.reflow(block, self._instants)
        totals = ops.row_sums(ops.take(curves, range(self._count)))
        baselines = ops.each(lambda total: total / self._count, totals)
        return ops.reflow(ops.each(self._compare, curves, baselines), self.width)

    def _difference(self, x: float, baseline: float) -> float:
        return x - baseline

    def _log_ratio(self, x: float, baseline: float) -> float:
        where, log = self.ops.where, self.ops.log
        ratio: float = log(where(baseline > 0.0, baseline, NAN)) - log(where(x > 0.0, x, NAN))
        return ratio


class Pool(Stage):
    """The mean of each run of `window` instants."""

    def __init__(self, ops: "Ops", width: int, window: int) -> None:
        self._window = _check_divides(window, width)
        super().__init__(ops, width // window)

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        totals = ops.reflow(ops.row_sums(ops.reflow(block, self._window)), self.width)
        return ops.each(lambda total: total / self._window, totals)


class Project(Stage):
    """Each curve's dot product with each row of weights."""

    def __init__(self, ops: "Ops", width: int, weights: "Matrix") -> None:
        self._instants = _check_divides(weights.columns, width)
        super().__init__(ops, width // weights.columns * weights.rows)
        self._product = ops.product_with(weights)

    def apply(self, block: "Block") -> "Block":
        return self.ops.reflow(self._product(self.ops.reflow(block, self._instants)), self.width)


class Windows(Stage):
    """Sums of the windows of `length` columns that begin at `starts`, one for each row of weights.

    The result has the first value of every sum, then the second, and so on.
    """

    def __init__(
        self, ops: "Ops", width: int, starts: list[int], length: int, weights: "Matrix"
    ) -> None:
        check_shape(weights, weights.rows, len(check_columns(starts, width - length + 1)))
        if not 0 < length * max(len(starts), weights.rows) <= MAX_WINDOW_CELLS:
            raise ValueError(f"windows may hold 1 to {MAX_WINDOW_CELLS} values")
        super().__init__(ops, length * weights.rows)
        self._columns = array("i", (start + step for step in range(length) for start in starts))
        self._count = len(starts)
        self._product = ops.product_with(weights)

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        across = ops.reflow(ops.take(block, self._columns), self._count)
        return ops.reflow(self._product(across), self.width)
