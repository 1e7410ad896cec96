"""What long work is doing. The work names its steps, and `show_progress` displays them."""

import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# With a command's start, work then shows progress by its second second.
PATIENCE_SECONDS = 1.5
_REDRAW_SECONDS, _LINE_SECONDS = 0.1, 5.0


class Step:
    def __init__(self, what: str, total: float | None) -> None:
        self.what, self.total, self.done = what, total, 0.0


# The open steps, outermost first; None where nobody looks, which includes every other thread.
_open: ContextVar[list[Step] | None] = ContextVar("steps", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Within it, long work tells standard error what it is doing."""
    token = _open.set([])
    try:
        yield
    finally:
        _open.reset(token)


@contextmanager
def step(what: str, total: float | None = None) -> Iterator[Step]:
    """Names some work, as a block or a decorator. With a total, raise the step's `done`."""
    own, steps = Step(what, total), _open.get()
    if steps is None:
        yield own
        return
    finished = threading.Event()
    watcher = (
        None if steps else threading.Thread(target=_watch, args=(steps, finished), daemon=True)
    )
    steps.append(own)
    if watcher:
        watcher.start()
    try:
        yield own
    finally:
        if watcher:
            finished.set()
            watcher.join()
        steps.remove(own)


def each(what: str, items: Collection[T]) -> Iterator[T]:
    """The items, as a step that counts them."""
    with step(what, len(items)) as own:
        for item in items:
            yield item
            own.done += 1


def _watch(steps: list[Step], finished: threading.Event) -> None:
    start = time.monotonic()
    if finished.wait(PATIENCE_SECONDS):
        return
    if not sys.stderr.isatty():
        while not finished.is_set():
            sys.stderr.write(f"{_news(steps, start)}\n")
            finished.wait(_LINE_SECONDS)
        return

    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")
    console = Console(stderr=True)
    with Live(spinner, console=console, transient=True, redirect_stdout=False):
        while not finished.is_set():
            spinner.update(text=Text(_news(steps, start)))
            finished.wait(_REDRAW_SECONDS)


def _news(steps: list[Step], start: float) -> str:
    """The outermost step that is counted says most about what is left."""
    now = list(steps)
    shown = next((own for own in now if own.total and own.total > 1), now[-1])
    share = f", {shown.done / shown.total:.0%}" if shown.total and shown.total > 1 else ""
    return f"{shown.what}{share} ({time.monotonic() - start:.0f} s)"
