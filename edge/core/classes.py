"""The stages that decide between classes."""

from streetnose.edge.core.stages import Stage, check_columns, check_shape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.interfaces import Block, Ops
    from streetnose.protocol.model import Matrix


class Nearest(Stage):
    """Appends each class's probability, which goes as exp(-sharpness * d² / 2), where d is the
    distance to its nearest vector.

    `counts` says how many of the vectors belong to each class in turn. A vector's true values are
    the stored ones times `steps`, and `squares` has their sums of squares.
    """

    def __init__(
        self,
        ops: "Ops",
        width: int,
        vectors: "Matrix",
        steps: "Matrix",
        squares: "Matrix",
        counts: list[int],
        sharpness: float,
    ) -> None:
        super().__init__(ops, width + len(counts))
        if min(counts) < 1:
            raise ValueError("every class needs a vector")
        check_shape(vectors, sum(counts), width)
        self._product = ops.product_with(vectors)
        self._steps, self._squares = self.row(steps, width), self.row(squares, vectors.rows)
        self._classes = [range(sum(counts[:i]), sum(counts[: i + 1])) for i in range(len(counts))]
        self._sharpness = abs(float(sharpness))

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        # The row's own length is in every distance alike, and drops out.
        products = self._product(ops.each(lambda x, step: x * step, block, self._steps))
        nearness = ops.each(lambda p, square: p - 0.5 * square, products, self._squares)
        best = ops.join([ops.row_maxima(ops.take(nearness, own)) for own in self._classes])
        odds = _odds(ops, best, self._sharpness)
        return ops.join([block, ops.each(lambda x, total: x / total, odds, ops.row_sums(odds))])


class Remoteness(Stage):
    """The least distance to a vector, each counted in that vector's own `reach`."""

    def __init__(
        self, ops: "Ops", width: int, vectors: "Matrix", squares: "Matrix", reach: "Matrix"
    ) -> None:
        super().__init__(ops, 1)
        check_shape(vectors, vectors.rows, width)
        if not min(reach.values) > 0:
            raise ValueError("a reach must be above zero")
        self._product = ops.product_with(vectors)
        self._squares, self._reach = self.row(squares, vectors.rows), self.row(reach, vectors.rows)

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        nearness = ops.each(
            lambda p, own, square, reach: (2.0 * p - own - square) / (reach * reach),
            self._product(block),
            ops.row_sums(ops.each(lambda x: x * x, block)),
            self._squares,
            self._reach,
        )
        return ops.each(
            lambda best: ops.sqrt(ops.where(best > 0.0, 0.0, 0.0 - best)), ops.row_maxima(nearness)
        )


class Above(Stage):
    """Appends, for each column from `start` on, 1 if it is above its `level` and otherwise 0."""

    def __init__(self, ops: "Ops", width: int, start: int, level: "Matrix") -> None:
        self._columns = range(check_columns([start], width)[0], width)
        super().__init__(ops, 2 * width - start)
        self._level = self.row(level, width - start)

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        tested = ops.take(block, self._columns)
        return ops.join(
            [block, ops.each(lambda x, a: ops.where(x > a, 1.0, 0.0), tested, self._level)]
        )


class Vote(Stage):
    """From each class's score to two columns: the best class's number, and the chance that it is
    wrong. A probability goes as exp(sharpness * score); with no sharpness the scores are such."""

    def __init__(self, ops: "Ops", width: int, sharpness: float) -> None:
        super().__init__(ops, 2)
        self._numbers = ops.constant([float(number) for number in range(width)])
        self._sharpness = abs(float(sharpness))

    def apply(self, block: "Block") -> "Block":
        ops, best = self.ops, self.ops.row_maxima(block)
        leaders = ops.each(lambda x, b, n: ops.where(x < b, 0.0, n), block, best, self._numbers)
        if self._sharpness:
            best = ops.each(lambda x: 1.0 / x, ops.row_sums(_odds(ops, block, self._sharpness)))
        return ops.join([ops.row_maxima(leaders), ops.each(lambda chance: 1.0 - chance, best)])


def _odds(ops: "Ops", scores: "Block", sharpness: float) -> "Block":
    """Against the best of each row."""
    return ops.each(lambda x, best: ops.exp(sharpness * (x - best)), scores, ops.row_maxima(scores))
