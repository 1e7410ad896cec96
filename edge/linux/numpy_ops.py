"""The numpy back end of `interfaces.Ops`. A block is a 2-D array of float64."""

from array import array
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streetnose.protocol.model import Matrix

Floats = NDArray[np.float64]

# Enough rows to hide Python's overhead, and few enough that a stage's arrays stay in the cache.
CHUNK_ROWS = 4096
CHUNK_CELLS = 2**20  # for rows as wide as a whole sniff
_KERNEL_CELLS, _KERNEL_ROWS = 2**18, 32
_LOG_COLUMNS = 64

exp = np.exp
log = np.log
sqrt = np.sqrt
is_nan = np.isnan
where = np.where


class NarrowMatrix(Matrix):
    """One whose products may be taken in 32 bits."""


def to_matrix(values: ArrayLike) -> Matrix:
    """A stage parameter, in 32 bits if that loses nothing."""
    wide = np.atleast_2d(np.asarray(values, dtype=np.float64))
    with np.errstate(over="ignore"):
        narrow = wide.astype(np.float32)
    stored = narrow if np.array_equal(narrow, wide) else wide
    return Matrix(len(wide), wide.shape[1], array(stored.dtype.char, stored.tobytes()))


def from_matrix(matrix: Matrix) -> Floats:
    return np.asarray(matrix.values, dtype=np.float64).reshape(matrix.rows, matrix.columns)


def in_chunks(function: Callable[..., Floats], *blocks: Floats) -> Floats:
    """Call a function on consecutive parts of blocks, and stack what it returns."""
    return _in_parts(min(CHUNK_ROWS, 1 + CHUNK_CELLS // blocks[0].shape[1]), function, *blocks)


def _in_parts(rows: int, function: Callable[..., Floats], *blocks: Floats) -> Floats:
    first = function(*(block[:rows] for block in blocks))
    if (count := len(blocks[0])) <= rows:
        return first
    # A log's table goes by column, as pandas holds it, and a sniff by row.
    stacked = np.empty(
        (count, first.shape[1]), order="F" if first.shape[1] <= _LOG_COLUMNS else "C"
    )
    stacked[:rows] = first
    for start in range(rows, count, rows):
        stacked[start : start + rows] = function(*(own[start : start + rows] for own in blocks))
    return stacked


def constant(row: Sequence[float]) -> Floats:
    return np.array([row], dtype=np.float64)


def take(block: Floats, columns: Sequence[int]) -> Floats:
    if isinstance(columns, range):
        return block[:, columns.start : columns.stop : columns.step]
    return block.take(columns, axis=1)


def join(blocks: list[Floats]) -> Floats:
    return np.concatenate(blocks, 1)


def last(block: Floats) -> Floats:
    return block[-1:]


def previous(block: Floats, first: Floats) -> Floats:
    return np.concatenate([first, block[:-1]])


def reflow(block: Floats, width: int) -> Floats:
    return block.reshape(-1, width)


def row_maxima(block: Floats) -> Floats:
    maxima: Floats = np.maximum.reduce(block, 1, keepdims=True)
    return maxima


def row_sums(block: Floats) -> Floats:
    sums: Floats = np.add.reduce(block, 1, keepdims=True)
    return sums


def each(function: Callable[..., Floats], *blocks: Floats) -> Floats:
    return function(*blocks)


def scan(keep: Floats, add: Floats, start: Floats) -> Floats:
    # Each pass doubles the number of earlier rows that a row accounts for.
    keep, total = keep.copy(), add.copy()
    total[:1] += keep[:1] * start
    reach = 1
    while reach < len(total) and keep[reach:].any():
        total[reach:] += keep[reach:] * total[:-reach]
        keep[reach:] = keep[reach:] * keep[:-reach]
        reach *= 2
    return total


def product_with(matrix: Matrix) -> Callable[[Floats], Floats]:
    if isinstance(matrix, NarrowMatrix):
        narrow = np.asarray(matrix.values, np.float32).reshape(matrix.rows, -1).T
        return lambda block: block.astype(np.float32).dot(narrow).astype(np.float64)
    transposed = from_matrix(matrix).T
    return lambda block: block.dot(transposed)


def kernel_sums_with(vectors: Matrix, gamma: float, weights: Matrix) -> Callable[[Floats], Floats]:
    kernel, product = _kernel_with(vectors, gamma), product_with(weights)
    rows = max(_KERNEL_CELLS // vectors.rows, _KERNEL_ROWS, vectors.columns // 4)

    def sums(block: Floats) -> Floats:
        return product(kernel(block)) if len(block) <= rows else _in_parts(rows, sums, block)

    return sums


def _kernel_with(matrix: Matrix, gamma: float) -> Callable[[Floats], Floats]:
    if not isinstance(matrix, NarrowMatrix):
        return gaussian_to(from_matrix(matrix), gamma)
    product, squares = product_with(matrix), (from_matrix(matrix) ** 2).sum(axis=1)[None]

    def kernel(block: Floats) -> Floats:
        exponents = product(block)
        exponents += exponents
        exponents -= squares
        exponents -= np.vecdot(block, block)[:, None]
        exponents *= gamma
        return np.exp(exponents, out=exponents)

    return kernel


def gaussian_to(vectors: Floats, gamma: float) -> Callable[[Floats], Floats]:
    exponents_of = distances_to(vectors, -gamma)

    def kernel(block: Floats) -> Floats:
        exponents = exponents_of(block)
        return np.exp(exponents, out=exponents)

    return kernel


def distances_to(vectors: Floats, factor: float = 1.0) -> Callable[[Floats], Floats]:
    """factor * |x - vector|² for each row and vector, as one product with [x, |x|², 1]."""
    terms = factor * np.vstack([-2 * vectors.T, np.ones(len(vectors)), (vectors**2).sum(axis=1)])
    return lambda block: join([block, row_sums(block * block), np.ones((len(block), 1))]) @ terms
