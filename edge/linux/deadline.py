"""Put a deadline on everything that a driver does."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

# The slowest measurement, the BME280's, takes 30 ms.
SECONDS = 0.5
_GRACE_SECONDS = 0.05

Outcome = TypeVar("Outcome")


class DeadlineBus:
    """Refuses each transfer once its time is up, which ends a driver's endless polling.

    One thread uses it, so it needs no lock that a stuck transfer could keep.
    """

    def __init__(self, bus: Any) -> None:
        self.deadline = 0.0
        self._bus = bus

    def try_lock(self) -> bool:
        return True

    def unlock(self) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., Any]:
        transfer = getattr(self._bus, name)

        def in_time(*args: Any, **kwargs: Any) -> Any:
            if time.monotonic() > self.deadline:
                raise TimeoutError("it did not finish its conversion")
            return transfer(*args, **kwargs)

        setattr(self, name, in_time)
        return in_time


class Worker:
    """A thread for one chip, since a transfer can also block in the kernel."""

    def __init__(self, bus: Any) -> None:
        self.bus = DeadlineBus(bus)
        self.is_retired = False
        self._jobs: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def run(self, job: Callable[[], Outcome]) -> Outcome:
        """A job that does not return retires the worker."""
        self.bus.deadline = time.monotonic() + SECONDS
        self._jobs.put(job)
        try:
            outcome: Outcome
            outcome, error = self._outcomes.get(timeout=SECONDS + _GRACE_SECONDS)
        except queue.Empty:
            self.retire()
            raise TimeoutError("the bus hangs") from None
        if error:
            raise error
        return outcome

    def retire(self) -> None:
        self.is_retired = True
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                self._outcomes.put((job(), None))
            except Exception as error:
                self._outcomes.put((None, error))
