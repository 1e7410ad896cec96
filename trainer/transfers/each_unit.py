"""Do one job for every unit, in parallel where that pays. One unit's failure is its own."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from streetnose.protocol.errors import StreetnoseError

Input = TypeVar("Input")
Output = TypeVar("Output")

# About what starting the workers costs.
_WORTH_WORKERS_SECONDS = 2.0


def for_each_unit(
    job: Callable[[Input], Output],
    units: Mapping[str, Input],
    jobs: int | None,
    progress: Callable[[float], None],
) -> dict[str, Output | StreetnoseError]:
    """With `jobs` None, every core is used once the first units show that it will pay."""
    if jobs is not None and jobs < 1:
        raise StreetnoseError(f"--jobs is at least 1, not {jobs}")
    results: list[Output | StreetnoseError] = []
    inputs, quickest = list(units.values()), float("inf")
    while left := inputs[len(results) :]:
        slow = len(results) > 1 and _WORTH_WORKERS_SECONDS < quickest * len(left) < float("inf")
        start = time.monotonic()
        parallel = len(left) > 1 and (slow if jobs is None else jobs > 1)
        for result in _in_workers(job, left, jobs) if parallel else [_guarded(job, left[0])]:
            results.append(result)
            progress(len(results) / len(inputs))
        if not isinstance(results[-1], StreetnoseError):
            quickest = min(quickest, time.monotonic() - start)
    return dict(zip(units, results, strict=True))


def _in_workers(
    job: Callable[[Input], Output], inputs: list[Input], jobs: int | None
) -> Iterable[Output | StreetnoseError]:
    from joblib import Parallel, delayed

    workers = Parallel(jobs or -1, return_as="generator")
    results: Iterable[Output | StreetnoseError] = workers(
        delayed(_guarded)(job, own) for own in inputs
    )
    return results


def _guarded(job: Callable[[Input], Output], own: Input) -> Output | StreetnoseError:
    try:
        return job(own)
    except StreetnoseError as error:
        return error
    except (ArithmeticError, OSError, ValueError) as error:
        failure = StreetnoseError(f"its data cannot be fitted: {error}")
        failure.__cause__ = error
        return failure
