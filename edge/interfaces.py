"""What the portable core asks of its surroundings. Only type checkers import this file."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from streetnose.protocol.model import Matrix

# Rows by columns of floats, in whatever form a back end holds them.
Block = Any


class Ops(Protocol):
    """The operations in which stages are written: plain Python, numpy or ONNX."""

    def constant(self, row: Sequence[float], /) -> Block:
        """A block of one row."""

    def take(self, block: Block, columns: Sequence[int], /) -> Block: ...

    def join(self, blocks: list[Block], /) -> Block:
        """Blocks side by side."""

    def last(self, block: Block, /) -> Block:
        """The last row."""

    def previous(self, block: Block, first: Block, /) -> Block:
        """Each row's predecessor, with `first` before them all."""

    def reflow(self, block: Block, width: int, /) -> Block:
        """The same cells in the same order, in rows of another width."""

    def row_sums(self, block: Block, /) -> Block: ...

    def row_maxima(self, block: Block, /) -> Block: ...

    def scan(self, keep: Block, add: Block, start: Block, /) -> Block:
        """Row i is keep[i] * (row i - 1) + add[i], with `start` before the first."""

    def product_with(self, matrix: Matrix, /) -> Callable[[Block], Block]:
        """A function for the dot product of each row with each row of the matrix."""

    def kernel_sums_with(
        self, vectors: Matrix, gamma: float, weights: Matrix, /
    ) -> Callable[[Block], Block]:
        """A function for each row's exp(-gamma * squared distance) to each of the vectors, in a
        dot product with each row of weights."""

    def each(self, function: Callable[..., Any], /, *blocks: Block) -> Block:
        """Apply a function cell by cell; a single row or column is repeated to fit.

        The function may use arithmetic, `<`, `>`, `|` and the operations below.
        """

    def exp(self, x: Any, /) -> Any: ...

    def log(self, x: Any, /) -> Any: ...

    def sqrt(self, x: Any, /) -> Any: ...

    def is_nan(self, x: Any, /) -> Any: ...

    def where(self, condition: Any, if_true: Any, if_false: Any, /) -> Any: ...


class Runner(Protocol):
    """Something that turns raw channels into predictions and uncertainties."""

    state_size: int

    def step(self, block: Block, elapsed: Block, state: Block, /) -> tuple[Block, Block]: ...


class Clock(Protocol):
    def now(self) -> float:
        """Seconds on a clock that never steps."""

    def sleep_until(self, moment: float, /) -> bool:
        """Wait for a moment of `now()`. False means that the node is to stop."""

    def utc(self, moment: float, /) -> float:
        """The Unix time of a moment of `now()`."""

    def is_synced(self) -> bool: ...


class Sensor(Protocol):
    """One measurement, which gives one or more channels."""

    channels: list[str]

    def read(self) -> list[tuple[float, bool]]:
        """Each channel's value and whether it is saturated. Raises OSError on a bus fault."""
