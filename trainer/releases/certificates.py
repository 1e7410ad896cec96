"""A fleet's own certificate authority, and its broker's certificate."""

import ipaddress
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A node may not know the date, and nobody can climb up to renew anything.
_ALWAYS = (datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))
_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "streetnose fleet authority")])
_BROKER = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "streetnose broker")])


def new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def authority_certificate(key: bytes) -> bytes:
    usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    return _certificate(_AUTHORITY, key, key, [x509.BasicConstraints(True, 0), usage])


def broker_certificate(host: str, key: bytes, authority_key: bytes) -> bytes:
    try:
        name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        name = x509.DNSName(host)
    extensions = [
        x509.BasicConstraints(False, None),
        x509.SubjectAlternativeName([name]),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
    ]
    return _certificate(_BROKER, key, authority_key, extensions)


def _certificate(
    subject: x509.Name, key: bytes, issuer_key: bytes, extensions: list[x509.ExtensionType]
) -> bytes:
    own, issuer = _loaded(key).public_key(), _loaded(issuer_key)
    builder = x509.CertificateBuilder(
        _AUTHORITY, subject, own, x509.random_serial_number(), *_ALWAYS
    )
    for extension in (
        *extensions,
        x509.SubjectKeyIdentifier.from_public_key(own),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.public_key()),
    ):
        is_critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
        builder = builder.add_extension(extension, is_critical)
    return builder.sign(issuer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _loaded(pem: bytes) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(pem, None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key
