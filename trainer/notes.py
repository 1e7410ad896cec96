"""Notes to the user go to the logger `streetnose.trainer`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def notes_off() -> Iterator[None]:
    """For work that is done again, whose notes were given the first time."""
    notes = logging.getLogger("streetnose.trainer")
    level = notes.level
    notes.setLevel(logging.ERROR)
    try:
        yield
    finally:
        notes.setLevel(level)
