"""Generalized pattern search, with which Laref et al. (2018, section 3.2) tune their SVR."""

from collections.abc import Callable, Sequence
from functools import cache

Point = tuple[float, ...]


def pattern_search(
    cost: Callable[[Point], float],
    start: Sequence[float],
    bounds: Sequence[tuple[float, float]],
    mesh: float = 2.0,
    finest_mesh: float = 1.0,
    min_gain: float = 1e-3,
) -> Point:
    """Minimise a positive cost that has no gradient.

    Poll one mesh step along each axis, both ways. Move to the first point that lowers the cost by
    the share `min_gain` and double the mesh, up to its first size; if there is none, halve it.
    """
    cost = cache(cost)
    best, widest = tuple(start), mesh
    directions = [(axis, sign) for axis in range(len(best)) for sign in (1, -1)]
    while mesh >= finest_mesh:
        for axis, sign in directions:
            low, high = bounds[axis]
            point = (*best[:axis], min(max(best[axis] + sign * mesh, low), high), *best[axis + 1 :])
            if cost(point) < cost(best) * (1 - min_gain):
                best, mesh = point, min(2 * mesh, widest)
                # What just worked is the likeliest to work again.
                directions.sort(key=lambda direction: direction != (axis, sign))
                break
        else:
            mesh /= 2
    return best
