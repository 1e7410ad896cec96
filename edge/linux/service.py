"""A systemd unit that keeps the node running."""

import grp
import logging
import os
import pwd
import re
import shlex
from pathlib import Path

from streetnose.edge.linux.config import read_config
from streetnose.edge.linux.durable import write_whole
from streetnose.protocol.errors import StreetnoseError

log = logging.getLogger(__name__)

_OWN_ACCOUNT = "streetnose"
_BUS_GROUPS = ("i2c", "spi", "gpio")

# Not ProtectClock, which would also forbid asking whether the clock is synchronised.
_UNIT = """\
[Unit]
Description=streetnose node {node}
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStartPre=-+/usr/bin/install -d -o {user} {state}
ExecStart={program} run --unattended --config {config}
{after_stop}Restart=always
RestartSec=5
OOMPolicy=continue
WatchdogSec=120
TimeoutStartSec=300
User={user}
SupplementaryGroups={groups}
WorkingDirectory=-{working}
ReadWritePaths={writable}
ProtectSystem=strict
ProtectHome=read-only
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectControlGroups=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictSUIDSGID=yes
LockPersonality=yes

[Install]
WantedBy=multi-user.target
"""


def install_service(config_path: Path, program: Path, user: str | None, output: Path) -> str:
    """Write the unit, and return the steps that are left."""
    config_path = config_path.resolve()
    config = read_config(config_path)
    state, account = config.state_folder.resolve(), _account(user)
    known = {entry.pw_name: entry for entry in pwd.getpwall()}.get(account)
    if known and known.pw_uid == 0:
        raise StreetnoseError("the node must not run as root; name another account with --user")
    if output.suffix != ".service":
        raise StreetnoseError(f"a unit's name ends in .service, which {output} does not")
    safe = f"ExecStopPost={_word(program)} safe --config {_word(config_path, '$$')}\n"
    unit = _UNIT.format(
        node=config.node,
        program=_word(program),
        config=_word(config_path, "$$"),
        after_stop=safe if config.hardware.sniff and config.hardware.sniff.pins else "",
        user=account,
        state=_word(state, "$$"),
        groups=" ".join(own.gr_name for own in grp.getgrall() if own.gr_name in _BUS_GROUPS),
        working=str(state).replace("%", "%%"),  # Blinka's GPIO library writes there
        writable=_word(state).replace('"', '"-', 1),  # so it starts also if that is gone
    )
    try:
        write_whole(output, unit.encode())
        output.chmod(0o644)
    except OSError as error:
        cure = "; use sudo" if isinstance(error, PermissionError) else ""
        raise StreetnoseError(f"cannot write {output}: {error.strerror}{cure}") from None

    if config.hardware.emulation:
        log.warning("with [emulate], the service will publish its replay over and over")
    steps = [] if known else [f"useradd --system {account}"]
    for own in (state, config_path):
        if own.exists() and not (known and own.stat().st_uid == known.pw_uid):
            steps.append(f"chown -R {account} {shlex.quote(str(own))}")
    steps += [
        "systemctl daemon-reload",
        f"systemctl enable --now {shlex.quote(str(output.absolute()))}",
    ]
    listed = "".join(f"\n  sudo {step}" for step in steps)
    return f"Wrote {output}, to run as {account}, who must be able to read {program}. Now:{listed}"


def _account(user: str | None) -> str:
    caller = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    account = user or (_OWN_ACCOUNT if caller == "root" else caller)
    if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.-]{0,31}", account):
        raise StreetnoseError(f"{account!r} is no name of an account")
    return account


def _word(path: Path, dollar: str = "$") -> str:
    """A path as one word in which systemd expands nothing. Only arguments take variables."""
    if re.search(r"""[\x00-\x1f\x7f"'\\]""", str(path)):
        raise StreetnoseError(f"systemd cannot take the path {str(path)!r}; move the node's files")
    return '"' + str(path).replace("%", "%%").replace("$", dollar) + '"'
