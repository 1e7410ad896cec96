"""The text of mosquitto's configuration, password file and access list for a fleet."""

import base64
import getpass
import hashlib
import os
from pathlib import Path

from streetnose.edge.linux.broker_config import Broker
from streetnose.edge.linux.config import NodeConfig
from streetnose.edge.linux.connection import MAX_INCOMING_BYTES
from streetnose.edge.linux.home_assistant import discovery_topic
from streetnose.trainer.fleet.hosts import is_loopback

# No node's name can start so.
OPERATOR, VIEWER = "@operator", "@viewer"

_PUBLISHED = ("readings", "state", "status", "health", "backfill")
_ROUNDS = 101  # mosquitto's own; the passwords are random, so more would add nothing


def configuration(broker: Broker, folder: Path, installed_at: Path | None) -> str:
    """Installed, it is a part of the system's configuration, which has a user and a database."""
    at, is_local = installed_at or folder.absolute(), is_loopback(broker.host)
    lines = [
        "allow_anonymous false",
        f"password_file {at}/passwords",
        f"acl_file {at}/acl",
        f"max_packet_size {MAX_INCOMING_BYTES}",
        "autosave_interval 60",
    ]
    if not installed_at:
        lines += [f"user {getpass.getuser()}", "persistence true", f"persistence_location {at}/"]
    lines.append(f"listener {broker.port} {broker.host}" if is_local else f"listener {broker.port}")
    if broker.tls:
        lines += [f"certfile {at}/broker.pem", f"keyfile {at}/broker.key"]
    return "\n".join(lines) + "\n"


def passwords(accounts: dict[str, str]) -> str:
    lines = []
    for name, password in accounts.items():
        salt = os.urandom(12)
        hashed = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
        parts = (base64.b64encode(own).decode() for own in (salt, hashed))
        lines.append(f"{name}:$7${_ROUNDS}${'$'.join(parts)}\n")
    return "".join(lines)


def access_list(nodes: list[NodeConfig]) -> str:
    prefixes = sorted({node.topics.prefix for node in nodes})
    homes = sorted({node.home_assistant for node in nodes if node.home_assistant})
    rights = {
        OPERATOR: [
            f"{way} {own}/{rest}"
            for own in prefixes
            for way, rest in (("read", "#"), ("write", "+/in/#"))
        ],
        VIEWER: [
            *(f"read {own}/+/{leaf}" for own in prefixes for leaf in _PUBLISHED),
            *(f"write {own}/+/in/backfill" for own in prefixes),
            *(f"readwrite {own}/#" for own in homes),
        ],
    }
    for node in nodes:
        own = rights[str(node.broker.username)] = [f"readwrite {node.topics.root}/#"]
        if home := node.home_assistant:
            own += [f"write {discovery_topic(home, node.topics)}", f"read {home}/status"]
    return "\n".join(
        f"user {name}\n" + "".join(f"topic {right}\n" for right in own)
        for name, own in rights.items()
    )
