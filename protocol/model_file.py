"""Read a weight file: preamble, JSON header, little-endian arrays, SHA-256 of all before it."""

import hashlib
import json
import struct
from array import array

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import CHAINS, Matrix, Model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAGIC = b"\x89SNM"
FORMAT_VERSION = 2
PREAMBLE = "<4sIII"  # magic, format version, header bytes, array bytes
MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_HEADER_BYTES = 1024 * 1024

_PREAMBLE_BYTES = struct.calcsize(PREAMBLE)
_DIGEST_BYTES = 32
_ITEM_BYTES = {"b": 1, "f": 4, "d": 8}

# What a header of the wrong shape raises. JSON nested too deeply is a RuntimeError.
MALFORMED = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


def read_model_bytes(path: str) -> bytes:
    """Return a model file's content, refusing an oversized one before reading it."""
    try:
        with open(path, "rb") as file:
            size = file.seek(0, 2)
            _check_size(size)
            file.seek(0)
            return file.read(size)
    except OSError as error:
        raise StreetnoseError(f"cannot read the model: {error}") from None


def read_model(path: str) -> Model:
    try:
        return decode_model(read_model_bytes(path))
    except StreetnoseError as error:
        raise StreetnoseError(f"{path}: {error}") from None


def decode_model(content: bytes) -> Model:
    header_end, arrays_end = _check_frame(content)
    view = memoryview(content)
    digest = hashlib.sha256(view[:arrays_end]).digest()
    if digest != content[arrays_end:]:
        raise StreetnoseError("the model is altered or damaged (wrong checksum); copy it again")
    try:
        header = json.loads(content[_PREAMBLE_BYTES:header_end])
        chains = {name: header.pop(name) for name in CHAINS}
        _attach_arrays(chains, view[header_end:arrays_end])
        return Model(header, chains, digest[:6].hex())
    except MALFORMED as error:
        raise StreetnoseError(f"the model's header is malformed: {error!r}") from None


def format_version_of(model: Model) -> int:
    """The oldest format that can hold a model, so that nodes need no upgrade without cause."""
    return 2 if model.instants else 1


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise StreetnoseError(
            f"the model has format version {version}, newer than the version "
            + f"{FORMAT_VERSION} that this release reads; upgrade streetnose"
        )


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise StreetnoseError(
            f"the model is too large: {size} bytes, and the limit is {MAX_FILE_BYTES}"
        )


def _check_frame(content: bytes) -> tuple[int, int]:
    """Return where the header and the arrays end."""
    _check_size(len(content))
    if not MAGIC.startswith(content[:4]):
        raise StreetnoseError("this is not a streetnose model (.snm); `train` writes one")
    if len(content) < _PREAMBLE_BYTES:
        raise StreetnoseError(f"the model is truncated to {len(content)} bytes; copy it again")
    _, version, header_bytes, array_bytes = struct.unpack_from(PREAMBLE, content)
    check_format_version(version)
    if header_bytes > MAX_HEADER_BYTES:
        raise StreetnoseError(f"the model's header is too large: the limit is {MAX_HEADER_BYTES}")
    header_end = _PREAMBLE_BYTES + header_bytes
    expected = header_end + array_bytes + _DIGEST_BYTES
    if len(content) != expected:
        fault = "truncated" if len(content) < expected else "altered"
        raise StreetnoseError(
            f"the model is {fault}: it has {len(content)} bytes, not {expected}; copy it again"
        )
    return header_end, header_end + array_bytes


def _attach_arrays(chains: "dict[str, Any]", arrays: memoryview) -> None:
    """Replace each array's description by its matrix."""
    unclaimed = len(arrays)
    for stages in chains.values():
        for stage in stages:
            for key, value in list(stage.items()):
                if isinstance(value, dict):
                    rows, columns = value["shape"]
                    start, size = value["offset"], _ITEM_BYTES[value["type"]] * rows * columns
                    # Without this bound, a small file could claim the same bytes many times over.
                    unclaimed -= size
                    if start < 0 or unclaimed < 0:
                        raise ValueError("an array lies outside the file")
                    values: Any = array(value["type"], bytes(arrays[start : start + size]))
                    stage[key] = Matrix(rows, columns, values)
