"""Write the weight file that `protocol.model_file` reads."""

import hashlib
import json
import struct
from pathlib import Path
from typing import Any

from streetnose.export.output import write_atomically
from streetnose.protocol.model import CHAINS, Matrix, Model
from streetnose.protocol.model_file import MAGIC, PREAMBLE, format_version_of


def encode_model(model: Model) -> bytes:
    arrays = bytearray()

    def store(matrix: Matrix) -> dict[str, Any]:
        offset = len(arrays)
        arrays.extend(matrix.values.tobytes())
        shape = [matrix.rows, matrix.columns]
        return {"type": matrix.values.typecode, "shape": shape, "offset": offset}

    fields = model.header | {name: model.chains[name] for name in CHAINS}
    # Not escaped, since MicroPython does not join escaped surrogate pairs.
    header = json.dumps(
        fields, default=store, separators=(",", ":"), allow_nan=False, ensure_ascii=False
    ).encode()
    preamble = struct.pack(PREAMBLE, MAGIC, format_version_of(model), len(header), len(arrays))
    body = preamble + header + arrays
    return body + hashlib.sha256(body).digest()


def save_model(model: Model, path: str | Path) -> None:
    write_atomically(path, encode_model(model))
