"""Ed25519 over a release's raw bytes: the signature, then the manifest."""

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.release import CONTEXT, MAX_RELEASE_BYTES, SIGNATURE_BYTES


def verified(release: bytes, public_key: str) -> bytes:
    """The manifest's bytes."""
    if len(release) > MAX_RELEASE_BYTES:
        raise StreetnoseError(f"it is over the limit of {MAX_RELEASE_BYTES} bytes")
    # Only now, since it takes 2 MB and most runs of a node see no release.
    from nacl.exceptions import CryptoError
    from nacl.signing import VerifyKey

    signature, manifest = release[:SIGNATURE_BYTES], release[SIGNATURE_BYTES:]
    try:
        VerifyKey(bytes.fromhex(public_key)).verify(CONTEXT + manifest, signature)
    except CryptoError:
        raise StreetnoseError("it is not signed by the key that the node trusts") from None
    return manifest
