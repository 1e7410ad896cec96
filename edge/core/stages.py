"""The stages that keep no state. Each is written once, for every back end."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.interfaces import Block, Ops
    from streetnose.protocol.model import Matrix

NAN = float("nan")


class Stage:
    """Built for blocks of a given width; `width` is then that of the blocks it returns."""

    state_size = 0

    def __init__(self, ops: "Ops", width: int) -> None:
        self.ops = ops
        self.width = width

    def step(self, block: "Block", elapsed: "Block", state: "Block") -> "tuple[Block, Block]":
        return self.apply(block), state

    def apply(self, block: "Block") -> "Block":
        """The whole of a stage that keeps no state."""
        raise NotImplementedError

    def row(self, matrix: "Matrix", width: int) -> "Block":
        check_shape(matrix, 1, width)
        return self.ops.constant(matrix.values)


def check_shape(matrix: "Matrix", rows: int, columns: int) -> None:
    if (matrix.rows, matrix.columns) != (rows, columns):
        raise ValueError(f"a matrix is {matrix.rows} by {matrix.columns}, not {rows} by {columns}")


def check_columns(columns: list[int], width: int) -> list[int]:
    if not columns or not all(isinstance(c, int) and 0 <= c < width for c in columns):
        raise ValueError(f"a stage names a column outside its {width} inputs")
    return columns


class Limits(Stage):
    """Turns impossible values into missing ones, so that they cannot spoil the memory."""

    def __init__(self, ops: "Ops", width: int, low: "Matrix", high: "Matrix") -> None:
        super().__init__(ops, width)
        self._low = self.row(low, width)
        self._high = self.row(high, width)

    def apply(self, block: "Block") -> "Block":
        where = self.ops.where
        return self.ops.each(
            lambda x, low, high: where((x < low) | (x > high), NAN, x), block, self._low, self._high
        )


class Floor(Stage):
    """Raises each value to at least its `low`."""

    def __init__(self, ops: "Ops", width: int, low: "Matrix") -> None:
        super().__init__(ops, width)
        self._low = self.row(low, width)

    def apply(self, block: "Block") -> "Block":
        where = self.ops.where
        return self.ops.each(lambda x, low: where(x < low, low, x), block, self._low)


class Vapour(Stage):
    """Appends saturation vapour pressure (hPa) and, given humidity, absolute humidity (g/m³).

    The pressure is Magnus's formula. Like a cell's zero current it grows exponentially with
    temperature, so it also lets a linear model follow that curve.
    """

    def __init__(
        self, ops: "Ops", width: int, columns: list[int], gain: float, offset: float
    ) -> None:
        """`columns` is temperature, then relative humidity; gain and offset give °C."""
        super().__init__(ops, width + min(len(columns), 2))
        self._columns = check_columns(columns, width)
        self._gain = float(gain)
        self._offset = float(offset)

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        temperature = ops.take(block, self._columns[:1])
        celsius = ops.each(lambda t: t * self._gain + self._offset, temperature)
        pressure = ops.each(lambda t: 6.112 * ops.exp(17.62 * t / (243.12 + t)), celsius)
        if len(self._columns) == 1:
            return ops.join([block, pressure])
        relative = ops.take(block, self._columns[1:2])
        absolute = ops.each(
            lambda p, rh, t: 2.167 * p * rh / (273.15 + t), pressure, relative, celsius
        )
        return ops.join([block, pressure, absolute])


class Standardize(Stage):
    """(x - centre) * gain. Centring first keeps large offsets out of the products."""

    def __init__(self, ops: "Ops", width: int, centre: "Matrix", gain: "Matrix") -> None:
        super().__init__(ops, width)
        self._centre = self.row(centre, width)
        self._gain = self.row(gain, width)

    def apply(self, block: "Block") -> "Block":
        return self.ops.each(lambda x, c, g: (x - c) * g, block, self._centre, self._gain)


class Affine(Stage):
    """One output for each row of weights: its dot product with x, plus its bias."""

    def __init__(self, ops: "Ops", width: int, weights: "Matrix", bias: "Matrix") -> None:
        super().__init__(ops, weights.rows)
        check_shape(weights, weights.rows, width)
        self._product = ops.product_with(weights)
        self._bias = self.row(bias, weights.rows)

    def apply(self, block: "Block") -> "Block":
        return self.ops.each(lambda x, b: x + b, self._product(block), self._bias)


class Rbf(Stage):
    """Appends, for each row of weights, sum(weight * exp(-gamma * |x[columns] - vector|²))."""

    def __init__(
        self,
        ops: "Ops",
        width: int,
        columns: list[int],
        gamma: float,
        vectors: "Matrix",
        weights: "Matrix",
    ) -> None:
        super().__init__(ops, width + weights.rows)
        check_shape(vectors, weights.columns, len(check_columns(columns, width)))
        self._columns = None if columns == list(range(width)) else columns
        self._sums = ops.kernel_sums_with(vectors, float(gamma), weights)

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        inputs = block if self._columns is None else ops.take(block, self._columns)
        return ops.join([block, self._sums(inputs)])


class Length(Stage):
    """The Euclidean length of each row."""

    def __init__(self, ops: "Ops", width: int) -> None:
        super().__init__(ops, 1)

    def apply(self, block: "Block") -> "Block":
        ops = self.ops
        return ops.each(ops.sqrt, ops.row_sums(ops.each(lambda x: x * x, block)))


class Compress(Stage):
    """asinh(x): a line near zero, and a logarithm far from it."""

    def apply(self, block: "Block") -> "Block":
        return self.ops.each(self._asinh, block)

    def _asinh(self, x: float) -> float:
        ops = self.ops
        sign = ops.where(x < 0.0, -1.0, 1.0)
        result: float = sign * ops.log(sign * x + ops.sqrt(x * x + 1.0))
        return result


class Take(Stage):
    """Keeps the columns from `start` on."""

    def __init__(self, ops: "Ops", width: int, start: int) -> None:
        super().__init__(ops, width - check_columns([start], width)[0])
        self._columns = range(start, width)

    def apply(self, block: "Block") -> "Block":
        return self.ops.take(block, self._columns)
