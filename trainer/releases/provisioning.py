"""Write all that a fleet needs: each node's folder, the broker's files, and the operator's."""

import copy
import logging
import os
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from streetnose.edge.linux.broker_config import KEYS, Broker
from streetnose.edge.linux.config import read_config, read_toml
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.topics import DEFAULT_PREFIX, Topics
from streetnose.trainer.fleet.access import access
from streetnose.trainer.fleet.node_names import as_list
from streetnose.trainer.progress import each, step
from streetnose.trainer.releases import certificates, mosquitto
from streetnose.trainer.releases.keys import DEFAULT_KEY_FILE, Key, write_private

log = logging.getLogger(__name__)

_ACCOUNTS = {"operator.toml": mosquitto.OPERATOR, "viewer.toml": mosquitto.VIEWER}


@step("provisioning")
def provision(
    nodes: Sequence[str] | str,
    broker: str,
    folder: str | Path,
    *,
    template: str | Path = "node.toml",
    key: str | Path = DEFAULT_KEY_FILE,
    installed_at: str | Path | None = None,
) -> list[str]:
    """Add nodes to a fleet's folder. Those that are there stay as they are. Return the new ones."""
    folder, template, public = Path(folder), Path(template), Key(key).public
    target, values = access(broker).broker, read_toml(template, lambda top, _: top)
    nodes = as_list(nodes)
    for name in nodes:
        if not Topics(name).node.strip("."):
            raise StreetnoseError(f"the node name {name!r} cannot name a folder")
    if folder.exists() and any(folder.iterdir()) and not (folder / "nodes").is_dir():
        raise StreetnoseError(f"{folder} is neither empty nor a fleet's folder; name another")
    old = [read_config(path) for path in sorted(folder.glob("nodes/*/node.toml"))]
    if other := next((own for own in old if own.broker.address != target.address), None):
        raise StreetnoseError(f"{other.node} in {folder} uses the broker {other.broker.address}")
    if others := [own.node for own in old if own.public_key != public]:
        log.warning("node.toml names another key than %s for: %s", key, ", ".join(others))
    new = [name for name in nodes if not (folder / "nodes" / name).exists()]
    if not (old or new):
        raise StreetnoseError("name at least one node")

    with TemporaryDirectory() as scratch:  # so that a mistake in the template leaves nothing
        drafts = [Path(scratch, name) for name in new]
        for draft in each("writing the nodes' folders", drafts):
            _write_node(draft, values, template, _login(broker, target, draft.name), public)
        (folder / "nodes").mkdir(parents=True, exist_ok=True)
        if target.tls:
            _write_certificates(folder, target.host)
        for draft in drafts:
            if target.tls:
                shutil.copy(folder / "ca.pem", draft)
            shutil.move(draft, folder / "nodes")
    _write_broker(folder, broker, target, Path(installed_at) if installed_at else None)
    return new


def _login(address: str, broker: Broker, username: str) -> dict[str, Any]:
    login = {"broker": address, "username": username, "password": secrets.token_urlsafe(24)}
    return login | ({"ca_file": "ca.pem"} if broker.tls else {})


def _write_node(
    folder: Path, template_values: dict[str, Any], template: Path, login: dict[str, Any], key: str
) -> None:
    values: dict[str, Any] = {"node": ""} | copy.deepcopy(template_values)
    folder.mkdir()
    try:
        kept = {name: own for name, own in values.get("mqtt", {}).items() if name not in KEYS}
        values |= {"node": folder.name, "mqtt": login | kept, "updates": {"public_key": key}}
        if "model" in values:
            listed = values["model"] if isinstance(values["model"], list) else [values["model"]]
            values["model"] = [
                Path(shutil.copy(template.parent / own, folder)).name for own in listed
            ]
        for name in {"log", "sniffs"} & values.get("emulate", {}).keys():
            values["emulate"][name] = str((template.parent / values["emulate"][name]).absolute())
        write_private(folder / "node.toml", tomli_w.dumps(values).encode())
        read_config(folder / "node.toml")
    except (AttributeError, OSError, TypeError, StreetnoseError) as error:
        cause = str(error).removeprefix(f"{folder / 'node.toml'}: ")
        raise StreetnoseError(f"the template {template} cannot be used: {cause}") from None


def _write_certificates(folder: Path, host: str) -> None:
    """Any that are there stay, so that they can be replaced by others."""
    if (folder / "ca.pem").exists():
        return
    authority, key = certificates.new_key(), certificates.new_key()
    _replace(folder / "broker/broker.key", key)
    _replace(folder / "broker/broker.pem", certificates.broker_certificate(host, key, authority))
    # The authority's key is not kept, so nobody can ever make a second broker.
    (folder / "ca.pem").write_bytes(certificates.authority_certificate(authority))


def _write_broker(folder: Path, address: str, broker: Broker, installed_at: Path | None) -> None:
    nodes = [read_config(path) for path in sorted(folder.glob("nodes/*/node.toml"))]
    logins = [own.broker for own in nodes]
    for name, account in _ACCOUNTS.items():
        if not (folder / name).exists():
            login, prefix = _login(address, broker, account), nodes[0].topics.prefix
            login |= {"prefix": prefix} if prefix != DEFAULT_PREFIX else {}
            write_private(folder / name, tomli_w.dumps({"mqtt": login}).encode())
        logins.append(access(config=folder / name).broker)
    operator = read_toml(folder / "operator.toml", lambda top, _: top)
    names = [own.node for own in nodes]
    if gone := [name for name in operator.get("nodes", ()) if name not in names]:
        log.warning("these have no folder any more, and lose their accounts: %s", ", ".join(gone))
    _replace(folder / "operator.toml", tomli_w.dumps(operator | {"nodes": names}).encode())
    accounts = {str(own.username): str(own.password) for own in logins}
    if len(accounts) < len(logins) or not all(own.password for own in logins):
        raise StreetnoseError(f"each node in {folder} needs a `username` and `password` of its own")
    texts = {
        "mosquitto.conf": mosquitto.configuration(broker, folder / "broker", installed_at),
        "passwords": mosquitto.passwords(accounts),
        "acl": mosquitto.access_list(nodes),
    }
    for name, text in texts.items():
        _replace(folder / "broker" / name, text.encode())


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{os.urandom(4).hex()}")
    write_private(draft, content)
    draft.replace(path)
