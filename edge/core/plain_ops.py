"""The plain Python back end of `interfaces.Ops`. A block is a list of lists."""

import math
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from streetnose.protocol.model import Matrix

    Rows = list[list[float]]

exp = math.exp
log = math.log
sqrt = math.sqrt
is_nan = math.isnan


def where(condition: bool, if_true: float, if_false: float) -> float:
    return if_true if condition else if_false


def constant(row: "Sequence[float]") -> "Rows":
    return [list(row)]


def take(block: "Rows", columns: "Sequence[int]") -> "Rows":
    return [[row[column] for column in columns] for row in block]


def join(blocks: "list[Rows]") -> "Rows":
    return [[cell for part in parts for cell in part] for parts in zip(*blocks)]


def last(block: "Rows") -> "Rows":
    return block[-1:]


def previous(block: "Rows", first: "Rows") -> "Rows":
    return first + block[:-1]


def reflow(block: "Rows", width: int) -> "Rows":
    cells = [cell for row in block for cell in row]
    return [cells[start : start + width] for start in range(0, len(cells), width)]


def row_maxima(block: "Rows") -> "Rows":
    return [[max(row)] for row in block]


def row_sums(block: "Rows") -> "Rows":
    return [[sum(row)] for row in block]


def each(function: "Callable[..., float]", *blocks: "Rows") -> "Rows":
    width = max(len(block[0]) for block in blocks)
    result = []
    for index in range(max(len(block) for block in blocks)):
        rows = [block[index if len(block) > 1 else 0] for block in blocks]
        rows = [row if len(row) == width else [row[0]] * width for row in rows]
        result.append([function(*cells) for cells in zip(*rows)])
    return result


def scan(keep: "Rows", add: "Rows", start: "Rows") -> "Rows":
    result = []
    for kept, added in zip(keep, add):
        start = each(lambda k, before, a: k * before + a, [kept], start, [added])
        result += start
    return result


def product_with(matrix: "Matrix") -> "Callable[[Rows], Rows]":
    def dot(row: list[float], vector: "Sequence[float]") -> float:
        total = 0.0
        for x, v in zip(row, vector):
            total += x * v
        return total

    return _against_rows(matrix, dot, list)


def kernel_sums_with(
    vectors: "Matrix", gamma: float, weights: "Matrix"
) -> "Callable[[Rows], Rows]":
    def gaussian(row: list[float], vector: "Sequence[float]") -> float:
        total = 0.0
        for x, v in zip(row, vector):
            x -= v
            total += x * x
        return exp(-gamma * total)

    # Under MicroPython, a list would take five times the heap.
    kernel = _against_rows(vectors, gaussian, lambda values: array("d", values))
    product = product_with(weights)
    return lambda rows: product(kernel(rows))


def _against_rows(
    matrix: "Matrix", measure: "Callable[..., float]", gather: "Callable[..., Any]"
) -> "Callable[[Rows], Rows]":
    values, width = memoryview(matrix.values), matrix.columns
    starts = range(0, len(values), width)
    return lambda rows: [
        gather(measure(row, values[i : i + width]) for i in starts) for row in rows
    ]
