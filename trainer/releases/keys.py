"""The operator's signing key."""

import os
from pathlib import Path

from nacl.signing import SigningKey

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import encode
from streetnose.protocol.release import CONTEXT, RELEASE_VERSION, is_hex

DEFAULT_KEY_FILE = "streetnose.key"

# With it, the file's content cannot be mistaken for a public key.
_LABEL = "streetnose-private-key-1:"


class Key:
    def __init__(self, path: str | Path) -> None:
        try:
            with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
                label, _, seed = file.read(200).strip().rpartition(":")
        except OSError as error:
            raise StreetnoseError(
                f"cannot read the key {path}: {error.strerror}; name it with --key"
            ) from None
        if f"{label}:" != _LABEL or not is_hex(seed, 64):
            raise StreetnoseError(f"{path} is not a private key from `streetnose keygen`")
        self._private = SigningKey(bytes.fromhex(seed))
        self.public = bytes(self._private.verify_key).hex()

    def sign(self, manifest: dict[str, object]) -> bytes:
        """The nonce gives each release an id of its own."""
        fields = {"version": RELEASE_VERSION, "nonce": os.urandom(8).hex()} | manifest
        content = encode(fields).encode()
        return self._private.sign(CONTEXT + content).signature + content


def keygen(path: str | Path = DEFAULT_KEY_FILE) -> str:
    """Write a new private key, and return its public key."""
    try:
        write_private(Path(path), f"{_LABEL}{bytes(SigningKey.generate()).hex()}\n".encode())
    except FileExistsError:
        raise StreetnoseError(f"{path} exists, and a key is never overwritten; see -o") from None
    except OSError as error:
        raise StreetnoseError(f"cannot write {path}: {error.strerror}") from None
    return Key(path).public


def write_private(path: Path, content: bytes) -> None:
    """A new file that nobody else can read at any moment."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
