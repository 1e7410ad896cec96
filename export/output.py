"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from streetnose.protocol.errors import StreetnoseError

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
PACKED_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")


def check_writable(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work is done, an output that would fail or destroy an input."""
    if not path.resolve().parent.is_dir():
        raise StreetnoseError(f"cannot write {path}: its folder does not exist")
    if path.exists() and not path.is_file():
        raise StreetnoseError(f"cannot write {path}: it is not a regular file")
    if path.exists() and any(source.exists() and source.samefile(path) for source in inputs):
        raise StreetnoseError(f"cannot write {path}: it is one of the inputs; name another file")
    # An index or a folder stands for files that are not named among the inputs.
    if inputs and path.exists() and path.suffix.lower() in DATA_SUFFIXES + PACKED_SUFFIXES:
        raise StreetnoseError(f"cannot write {path}: it may hold data; name another file")


def write_atomically(path: str | Path, content: bytes) -> None:
    with drafted(Path(path)) as file:
        file.write(content)


@contextmanager
def drafted(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StreetnoseError(f"cannot write {path}: {error.strerror}") from None
