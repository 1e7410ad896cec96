"""A release: a signed manifest that tells one node to take a model, go back, or trust a new key."""

import hashlib
import json

from streetnose.protocol.backfill import MAX_SEQ
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import MALFORMED, MAX_FILE_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Manifest = dict[str, Any]

RELEASE_VERSION = 1
CHUNK_BYTES = 64_000
MAX_RELEASE_BYTES = 32_000
MAX_COUNTER_JUMP = 1000
SIGNATURE_BYTES = 64
# It is signed with every manifest, so that no other use of the key can pass for one.
CONTEXT = b"streetnose release\n"

MODEL, ROLLBACK, KEY = "model", "rollback", "key"
KEY_SLOT = "trusted-key"  # no model's slot has a hyphen
FORMATS = ("snm", "onnx")

# What a node reports of its latest release for a slot. The last three are final.
RECEIVING, CHECKING, PROBATION = "receiving", "checking", "probation"
CONFIRMED, REFUSED, REVERTED = "confirmed", "refused", "reverted"


def digest(content: bytes, length: int = 32) -> str:
    """So many hex digits of the SHA-256. A release's id is this of its signed bytes."""
    return hashlib.sha256(content).digest().hex()[:length]


def fingerprint(public_key: str) -> str:
    return digest(public_key.encode(), 16)


def is_slot(name: object) -> bool:
    letters = "abcdefghijklmnopqrstuvwxyz0123456789_"
    return isinstance(name, str) and 0 < len(name) <= 64 and not name.strip(letters)


def is_hex(text: object, length: int) -> bool:
    return isinstance(text, str) and len(text) == length and not text.strip("0123456789abcdef")


def chunk_count(size: int) -> int:
    return -(-size // CHUNK_BYTES)


def chunk_of(content: bytes, number: int) -> bytes:
    return content[number * CHUNK_BYTES : (number + 1) * CHUNK_BYTES]


def describe_file(content: bytes) -> "Manifest":
    """Each chunk has its own digest, so that a node stores no byte that is not vouched for."""
    chunks = [digest(chunk_of(content, number)) for number in range(chunk_count(len(content)))]
    return {"size": len(content), "sha256": digest(content, 64), "chunks": chunks}


def decode_manifest(content: bytes) -> "Manifest":
    """Only for bytes whose signature has been verified."""
    try:
        manifest: Manifest = json.loads(content)
        version, size = manifest["version"], manifest.get("size", 0)
        is_newer, is_too_large = version > RELEASE_VERSION, size > MAX_FILE_BYTES
        if not (is_newer or is_too_large) and _is_whole(manifest):
            return manifest
    except MALFORMED:
        is_newer = is_too_large = False
    if is_newer:
        raise StreetnoseError(f"its format version {version} is too new; upgrade the node")
    if is_too_large:
        raise StreetnoseError(f"its model has {size} bytes, and the limit is {MAX_FILE_BYTES}")
    raise StreetnoseError("its manifest is malformed")


def _is_whole(manifest: "Manifest") -> bool:
    counter, action = manifest["counter"], manifest["action"]
    if not (
        isinstance(manifest["node"], str)
        and type(counter) is int
        and 0 < counter < MAX_SEQ
        and isinstance(manifest["after"], list)
    ):
        return False
    if action == KEY:
        return manifest["slot"] == KEY_SLOT and is_hex(manifest["key"], 64)
    if not (is_slot(manifest["slot"]) and is_hex(manifest["model"], 12)):
        return False
    return bool(action == ROLLBACK) or (
        action == MODEL
        and manifest["format"] in FORMATS
        and type(manifest["size"]) is int
        and is_hex(manifest["sha256"], 64)
        and 0 < len(manifest["chunks"]) == chunk_count(manifest["size"])
        and all(is_hex(own, 32) for own in manifest["chunks"])
    )
