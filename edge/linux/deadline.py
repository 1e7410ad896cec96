"""Put a deadline on everything that a driver does."""

import math
import queue
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, TypeVar

# The slowest measurement, the BME280's, takes 30 ms.
SECONDS = 0.5
_GRACE_SECONDS = 0.05
_TRANSFERS = ("writeto", "readfrom_into", "writeto_then_readfrom", "configure", "write_readinto")

Outcome = TypeVar("Outcome")


class _Abandoned(BaseException):
    """Ends the job of a worker that was given up. No handler of faults catches it."""


class Worker:
    """A thread for the drivers, since a transfer can also block in the kernel.

    A job may last for many samples, as waking a thread costs more than a read does.
    """

    def __init__(self) -> None:
        self.deadline = math.inf
        self.is_retired = False
        self._lock = threading.Lock()
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def run(self, job: Callable[[], object]) -> bool:
        """False if the job stuck in an `attempt`. It then does no more, and nor does the worker."""
        self._jobs.put(job)
        while True:
            seconds = min(self.deadline - monotonic(), SECONDS) + _GRACE_SECONDS
            try:
                error = self._endings.get(timeout=max(seconds, 0))
                break
            except queue.Empty:
                with self._lock:
                    if monotonic() >= self.deadline + _GRACE_SECONDS:
                        self.retire()
                        return False
        if error:
            raise error
        return True

    def attempt(self, read: Callable[[], Outcome]) -> Outcome:
        """For a job, to put the deadline on a part of its work."""
        self.deadline = monotonic() + SECONDS
        try:
            return read()
        finally:
            with self._lock:
                self.deadline = math.inf
                if self.is_retired:
                    raise _Abandoned

    def retire(self) -> None:
        self.is_retired = True
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
                self._endings.put(None)
            except BaseException as error:
                self._endings.put(error)


class DeadlineBus:
    """A driver locks the bus for each transfer. Refusing that ends its endless polling.

    One thread uses it, so it needs no real lock that a stuck transfer could keep.
    """

    def __init__(self, bus: Any, worker: Worker) -> None:
        self._worker = worker
        for name in _TRANSFERS:
            setattr(self, name, getattr(bus, name, None))

    def try_lock(self) -> bool:
        if monotonic() > self._worker.deadline:
            raise TimeoutError("it did not finish its conversion")
        return True

    def unlock(self) -> None:
        pass
