"""The `streetnose` command. It only parses, calls and prints."""

import atexit
import gc
import logging
import os
import sys
from io import TextIOWrapper

from streetnose.edge.linux.extras import needs_extra
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.progress import show_progress

# Their notes are the same for each of many files, and once is enough.
_ON_FILES = ("streetnose.trainer.data", "streetnose.trainer.assessment")


class _Notes(logging.StreamHandler):  # type: ignore[type-arg]
    def __init__(self) -> None:
        super().__init__()
        self._given: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := self.format(record)) in self._given:
            return
        if record.name.startswith(_ON_FILES):
            self._given.add(note)
        # Looked up each time, since a display of progress stands in for it.
        self.stream = sys.stderr
        super().emit(record)


def main() -> None:
    # Searching the libraries' objects for garbage, as they load and at exit, slows short runs.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Between products, numpy's idle threads would spin on the cores that other work needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    notes = logging.getLogger("streetnose.trainer")
    notes.addHandler(_Notes())
    notes.setLevel(logging.INFO)
    notes.propagate = False
    try:
        with needs_extra("host"), show_progress():
            from streetnose.trainer.cli.commands import app

            app()
    except (StreetnoseError, OSError) as error:
        sys.exit(f"error: {error}")
