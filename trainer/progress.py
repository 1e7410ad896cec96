"""What long work is doing. The work names its steps, and `show_progress` displays them."""

import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO, TypeVar

T = TypeVar("T")

# With the imports before it, that is about 2 seconds of a command.
PATIENCE_SECONDS = 1.5
_LINE_SECONDS, _BAR_WIDTH = 5.0, 30


class Step:
    def __init__(self, what: str, total: float | None) -> None:
        self.what, self.total, self.done = what, total, 0.0

    @property
    def share(self) -> float | None:
        return self.done / self.total if self.total and self.total > 1 else None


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
def step(what: str, total: float | None = None, at_once: bool = False) -> Iterator[Step]:
    """Names some work, as a block or a decorator. With a total, raise the step's `done`."""
    own, steps = Step(what, total), _open.get()
    if steps is None:
        yield own
        return
    finished = threading.Event()
    watching = (steps, finished, 0.0 if at_once else PATIENCE_SECONDS)
    watcher = None if steps else threading.Thread(target=_watch, args=watching, daemon=True)
    steps.append(own)
    if watcher:
        watcher.start()
    try:
        yield own
    finally:
        if watcher:
            finished.set()
            watcher.join()
        # With it go the steps of generators that an error has left open.
        if own in steps:
            del steps[steps.index(own) :]


def each(what: str, items: Collection[T]) -> Iterator[T]:
    """The items, as a step that counts them."""
    with step(what, len(items)) as own:
        for item in items:
            yield item
            own.done += 1


def each_written(items: Collection[T], file: IO[bytes]) -> Iterable[T]:
    """Only into a file. On a terminal or in a pager, progress would run into the rows."""
    return each("writing", items) if file.seekable() else items


def _watch(steps: list[Step], finished: threading.Event, patience: float) -> None:
    start = time.monotonic()
    if not (patience and finished.wait(patience)):
        with suppress(AttributeError, OSError):  # standard error is closed, or its reader gone
            (_draw_bar if sys.stderr.isatty() else _write_lines)(steps, finished, start)


def _write_lines(steps: list[Step], finished: threading.Event, start: float) -> None:
    sys.stderr.write(f"{_news(steps, start)[0]}\n")
    while not finished.wait(_LINE_SECONDS):
        sys.stderr.write(f"{_news(steps, start)[0]}\n")
    if steps[0].share == 1:
        sys.stderr.write(f"{_news(steps, start)[0]}\n")


def _draw_bar(steps: list[Step], finished: threading.Event, start: float) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def line() -> Table:
        (news, share), row = _news(steps, start), Table.grid(padding=1)
        row.add_row(ProgressBar(1, share or 0, _BAR_WIDTH, pulse=share is None), Text(news))
        return row

    console = Console(stderr=True, soft_wrap=True)
    with Live(console=console, transient=True, redirect_stdout=False, get_renderable=line):
        console.show_cursor()  # or a kill would leave it hidden
        finished.wait()


def _news(steps: list[Step], start: float) -> tuple[str, float | None]:
    """The outermost step that is counted says most about what is left."""
    now = list(steps)
    shown = next((own for own in now if own.share is not None), now[-1])
    percent = "" if shown.share is None else f", {shown.share:.0%}"
    return f"{shown.what}{percent} ({time.monotonic() - start:.0f} s)", shown.share
