"""How to reach a broker: the [mqtt] table of node.toml, or a command's options."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from streetnose.edge.linux.table import Table, quoted
from streetnose.protocol.errors import StreetnoseError

if TYPE_CHECKING:
    import ssl

KEYS = ("broker", "username", "password", "ca_file", "cert_file", "key_file", "protocol")
PROTOCOLS = ("5", "3.1.1")

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool
    ca_file: Path | None = None
    username: str | None = None
    password: str | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    protocols: tuple[str, ...] = PROTOCOLS  # to be tried in this order

    def __repr__(self) -> str:
        """Without the password."""
        return f"Broker({self.address}, tls={self.tls})"

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    def tls_context(self) -> "ssl.SSLContext | None":
        if not self.tls:
            return None
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise StreetnoseError(f"cannot load {self.ca_file}: {error}") from None
        try:
            if self.cert_file:
                # With no password given, OpenSSL would wait for one on the terminal.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise StreetnoseError(
                f"cannot load {self.cert_file} and its key: {error}; "
                "both must be PEM, belong together and have no passphrase"
            ) from None
        return context


def broker_config(table: Table, folder: Path) -> Broker:
    address = table.text("broker")
    # The address is never repeated in an error, in case a password was put in it.
    wrong = table.error("broker", 'must look like "mqtts://host:8883", or "mqtt://host" for no TLS')
    try:
        url = urlsplit(address if "://" in address else f"mqtts://{address}")
        port = url.port or _DEFAULT_PORTS[url.scheme]
        host = (url.hostname or "").encode("idna").decode()
    except (KeyError, ValueError):
        raise wrong from None
    if url.scheme not in _DEFAULT_PORTS or not host or url.path.strip("/") or url.query:
        raise wrong
    if url.username is not None:
        raise table.error("broker", "must not hold credentials; use `username` and `password`")
    username, password = table.text("username", None), table.text("password", None)
    if password and not username:
        raise table.error("password", "needs a `username`")
    files = {key: folder / table.text(key) for key in table.values if key in KEYS[3:6]}
    if files and url.scheme == "mqtt":
        raise table.error(min(files), "has no use with mqtt://, which has no TLS; use mqtts://")
    if "key_file" in files and "cert_file" not in files:
        raise table.error("key_file", "needs a `cert_file`")
    protocol = table.choice("protocol", quoted(("auto", *PROTOCOLS)), "auto")
    return Broker(
        host,
        port,
        url.scheme == "mqtts",
        files.get("ca_file"),
        username,
        password,
        files.get("cert_file"),
        files.get("key_file"),
        PROTOCOLS if protocol == "auto" else (protocol,),
    )
