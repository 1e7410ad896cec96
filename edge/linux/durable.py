"""Changes to files that a power cut leaves done or undone."""

import os
from pathlib import Path


def move_into_place(draft: Path, path: Path) -> None:
    _flush(draft)
    draft.replace(path)
    _flush(path.parent)


def write_whole(path: Path, content: bytes) -> None:
    """The draft is hidden, so that nothing takes it for the real file."""
    draft = path.with_name(f".{path.name}")
    draft.write_bytes(content)
    move_into_place(draft, path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
