"""Put a deadline on everything that a driver does."""

import queue
import threading
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, TypeVar

# The slowest measurement, the BME280's, takes 30 ms.
SECONDS = 0.5
_GRACE_SECONDS = 0.05

Item = TypeVar("Item")


class Worker:
    """A thread for the drivers, since a transfer can also block in the kernel.

    It takes a whole run of reads at once: waking a thread costs more than a read does.
    """

    def __init__(self) -> None:
        self.deadline = 0.0
        self.is_retired = False
        self._jobs: queue.SimpleQueue[tuple[Iterator[Any], list[Any]] | None] = queue.SimpleQueue()
        self._endings: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def extend(self, found: list[Item], items: Iterator[Item]) -> None:
        """Add those before the first failure, and raise that. Each has its own deadline.

        An item that does not come retires the worker.
        """
        made: list[Item] = []
        self.deadline = monotonic() + SECONDS
        self._jobs.put((items, made))
        while True:
            seconds = max(self.deadline + _GRACE_SECONDS - monotonic(), _GRACE_SECONDS)
            try:
                error = self._endings.get(timeout=seconds)
                break
            except queue.Empty:
                so_far = made.copy()  # first, so that the blame cannot move on to the next item
                if monotonic() > self.deadline + _GRACE_SECONDS:
                    self.retire()
                    made, error = so_far, TimeoutError("the bus hangs")
                    break
        found += made
        if error:
            raise error

    def retire(self) -> None:
        self.is_retired = True
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            items, made = job
            try:
                for item in items:
                    self.deadline = monotonic() + SECONDS
                    made.append(item)
                self._endings.put(None)
            except Exception as error:
                self._endings.put(error)


class DeadlineBus:
    """Refuses each transfer once the worker's time is up, which ends a driver's endless polling.

    One thread uses it, so it needs no lock that a stuck transfer could keep.
    """

    def __init__(self, bus: Any, worker: Worker) -> None:
        self._bus, self._worker = bus, worker

    def try_lock(self) -> bool:
        return True

    def unlock(self) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., Any]:
        transfer, worker = getattr(self._bus, name), self._worker

        def in_time(*args: Any, **kwargs: Any) -> Any:
            if worker.is_retired or monotonic() > worker.deadline:
                raise TimeoutError("it did not finish its conversion")
            return transfer(*args, **kwargs)

        setattr(self, name, in_time)
        return in_time
