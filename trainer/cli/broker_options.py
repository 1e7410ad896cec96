"""The options of every command that talks to a broker."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

PASSWORD_VARIABLE = "STREETNOSE_PASSWORD"

Address = Annotated[
    str | None, Option(metavar="URL", help="A host for TLS, or mqtt://HOST:PORT for none.")
]
Config = Annotated[
    Path | None, Option(metavar="FILE", help="Take the broker from this file's [mqtt] table.")
]
Username = Annotated[
    str | None, Option(metavar="NAME", help=f"The password comes from ${PASSWORD_VARIABLE}.")
]
CaFile = Annotated[Path | None, Option(metavar="FILE", help="The broker's authority.")]
Prefix = Annotated[str | None, Option(metavar="TOPIC", help="In place of streetnose.")]


def settings(
    config: Path | None, username: str | None, ca_file: Path | None, prefix: str | None
) -> dict[str, Any]:
    password = os.environ.get(PASSWORD_VARIABLE) if username else None
    login = {"username": username, "password": password}
    return login | {"config": config, "ca_file": ca_file, "prefix": prefix}
