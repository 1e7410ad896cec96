"""The commands for keys, provisioning and releases."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.cli import broker_options as site
from streetnose.trainer.cli import options as shared
from streetnose.trainer.cli.node_options import Nodes, listed
from streetnose.trainer.report.readings import printable

if TYPE_CHECKING:
    from streetnose.trainer.releases.shipment import Outcome

log = logging.getLogger(__name__)

_KEY = Path("streetnose.key")

KeyFile = Annotated[Path, Option(metavar="FILE", help="The private key.")]
All = Annotated[bool, Option("--all", help="Every node of the fleet.")]
Timeout = Annotated[
    str | None,
    Option(metavar="DURATION", help="Wait so long, also for nodes that are offline."),
]


def keygen(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A new file.")] = _KEY,
) -> None:
    """Make the key that signs releases, and print its public key."""
    public = trainer.keygen(output)
    log.info("wrote %s; keep a copy somewhere safe. Its public key is", output)
    print(public)


def provision(
    nodes: Annotated[list[str], Argument(metavar="NODE...", help="The names of nodes to add.")],
    broker: Annotated[str, Option(metavar="URL", help="As the nodes will reach it.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="The fleet's folder.")
    ] = Path("fleet"),
    template: Annotated[
        Path, Option(metavar="FILE", help="A node.toml with the channels that all share.")
    ] = Path("node.toml"),
    key: KeyFile = _KEY,
    installed_at: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where the broker's files will be, for a system service."),
    ] = None,
) -> None:
    """Write each node's node.toml, and mosquitto's configuration, passwords and access list."""
    added = trainer.provision(
        listed(nodes), broker, output, template=template, key=key, installed_at=installed_at
    )
    for name in dict.fromkeys(listed(nodes)):
        print(f"{output / 'nodes' / name}{'' if name in added else ' was there, and is unchanged'}")
    log.info("start or reload the broker with %s", output / "broker/mosquitto.conf")


def deploy(
    model: Annotated[
        Path | None,
        Argument(metavar="MODEL", help="A .snm or .onnx file, or a folder from transfer."),
    ] = None,
    node: Nodes = None,
    all_nodes: All = False,
    canary: Annotated[
        list[str] | None, Option(metavar="A,B", help="These first; the rest only if they confirm.")
    ] = None,
    trust: Annotated[
        Path | None,
        Option(metavar="FILE", help="In place of a model: the key to trust from now on."),
    ] = None,
    key: KeyFile = _KEY,
    timeout: Timeout = None,
    broker: site.Address = None,
    config: site.Config = None,
    username: site.Username = None,
    ca_file: site.CaFile = None,
    prefix: site.Prefix = None,
    as_json: shared.Json = False,
) -> None:
    """Send a model to nodes, and wait until each confirms it."""
    settings = site.settings(config, username, ca_file, prefix)
    nodes, first = _targets(node, all_nodes), listed(canary)
    if model and not trust:
        _carry_out(
            lambda own: own.deploy(model, nodes, first), broker, key, timeout, settings, as_json
        )
    elif trust and not model:
        _carry_out(
            lambda own: own.rotate(trust, nodes, first), broker, key, timeout, settings, as_json
        )
    else:
        raise StreetnoseError("give a model, or a new key with --trust, but not both")


def rollback(
    node: Nodes = None,
    all_nodes: All = False,
    slot: Annotated[
        str | None, Option(metavar="NAME", help="Such as no2, if a node has several models.")
    ] = None,
    running: Annotated[
        str | None, Option(metavar="ID", help="Only where this model is running.")
    ] = None,
    key: KeyFile = _KEY,
    timeout: Timeout = None,
    broker: site.Address = None,
    config: site.Config = None,
    username: site.Username = None,
    ca_file: site.CaFile = None,
    prefix: site.Prefix = None,
    as_json: shared.Json = False,
) -> None:
    """Return nodes to their previous model."""
    settings, nodes = site.settings(config, username, ca_file, prefix), _targets(node, all_nodes)
    _carry_out(
        lambda own: own.rollback(nodes, slot, running), broker, key, timeout, settings, as_json
    )


def _targets(given: list[str] | None, all_nodes: bool) -> list[str] | str:
    if given and all_nodes:
        raise StreetnoseError("give --node or --all, but not both")
    return "all" if all_nodes else listed(given)


def _carry_out(
    action: "Callable[[trainer.Operator], list[Outcome]]",
    broker: str | None,
    key: Path,
    timeout: str | None,
    settings: dict[str, Any],
    as_json: bool,
) -> None:
    start = time.monotonic()

    def tell(outcome: "Outcome") -> None:
        print(f"{time.monotonic() - start:6.1f} s  {_line(outcome)}", file=sys.stderr, flush=True)

    try:
        outcomes = action(
            trainer.Operator(broker, key=key, timeout=timeout, progress=tell, **settings)
        )
    except KeyboardInterrupt:
        log.warning("stopped. The nodes above may still take their release; no other was sent one")
        raise
    summary = [own._asdict() for own in outcomes]
    shared.show(summary, lambda _: "\n".join(map(_line, outcomes)), as_json)
    counts = ", ".join(
        f"{n} {state}" for state, n in Counter(own.state for own in outcomes).items()
    )
    news = printable(f"{counts} in {time.monotonic() - start:.1f} s")
    if not all(own.is_confirmed for own in outcomes):
        raise StreetnoseError(f"not every node confirmed: {news}")
    log.info("%s", news)


def _line(outcome: "Outcome") -> str:
    running = f"(runs {outcome.model})" if outcome.model and outcome.is_final else ""
    return printable(
        "  ".join(filter(None, (outcome.node, outcome.state, outcome.detail, running)))
    )
