"""Fingerprints by which a model knows the sniffs that it was fitted on."""

from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.model import Model

MAX_SNIFFS = 50_000  # so that they fit in a header

_DIGITS = 8


def fingerprints(rows: Floats) -> str:
    """Of values in 32 bits, which outlast being saved again."""
    return "".join(f"{crc32(row.astype('<f4').tobytes()):08x}" for row in rows[:MAX_SNIFFS])


def seen_by(model: Model, rows: Floats) -> NDArray[np.bool_] | None:
    """None if the model does not know."""
    known = model.header["origin"].get("seen")
    if known is None or len(known) >= MAX_SNIFFS * _DIGITS:
        return None
    known += model.header.get("transfer", {}).get("seen", "")
    each = {known[start : start + _DIGITS] for start in range(0, len(known), _DIGITS)}
    return np.array([fingerprints(row[None]) in each for row in rows], dtype=bool)
