"""A subscriber's request for readings that it missed, and the node's answer."""

import json

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import MESSAGE_VERSION, encode
from streetnose.protocol.model_file import MALFORMED
from streetnose.protocol.ranges import Ranges

MAX_REQUEST_BYTES = 8192
MAX_RUNS = 100
MAX_SEQ = 2**53  # beyond it, JSON's numbers are not exact everywhere


def encode_request(outbox: str, wanted: Ranges) -> str:
    return encode({"outbox": outbox, "ranges": wanted.runs[:MAX_RUNS]})


def decode_request(payload: bytes) -> tuple[str, Ranges]:
    return _decode(payload, "ranges")


def encode_answer(node: str, outbox: str, gone: Ranges) -> str:
    """`gone` are those that the node no longer has."""
    fields = {"version": MESSAGE_VERSION, "node": node, "outbox": outbox}
    fields["gone"] = gone.runs[:MAX_RUNS]
    return encode(fields)


def decode_answer(payload: bytes) -> tuple[str, Ranges]:
    return _decode(payload, "gone")


def is_outbox_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= 32 and not value.strip("0123456789abcdef")


def is_seq(value: object) -> bool:
    return type(value) is int and 0 < value < MAX_SEQ


def _decode(payload: bytes, key: str) -> tuple[str, Ranges]:
    try:
        if len(payload) <= MAX_REQUEST_BYTES:
            fields = json.loads(payload)
            outbox, runs = fields["outbox"], fields[key]
            ordered = all(is_seq(first) and is_seq(last) and first <= last for first, last in runs)
            if is_outbox_id(outbox) and ordered and len(runs) <= MAX_RUNS:
                return outbox, Ranges(runs)
    except MALFORMED:
        pass
    raise StreetnoseError(
        f"it must be JSON with `outbox`, and `{key}` of up to {MAX_RUNS} pairs of first and last"
    )
