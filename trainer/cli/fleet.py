"""The commands that work on the fleet's store."""

import gc
import json
import logging
import signal
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from streetnose import trainer
from streetnose.trainer.cli import broker_options as site
from streetnose.trainer.cli import options as shared
from streetnose.trainer.cli.node_options import Nodes, listed
from streetnose.trainer.report.readings import printable

log = logging.getLogger(__name__)

StorePlace = Annotated[
    str | None,
    Option(
        metavar="FILE|URL",
        envvar="STREETNOSE_STORE",
        help="An SQLite file in place of fleet.db, or postgresql://user@host/database.",
    ),
]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The dashboard's; 0 for any.")]


def collect(
    broker: site.Address = None,
    config: site.Config = None,
    username: site.Username = None,
    ca_file: site.CaFile = None,
    prefix: site.Prefix = None,
    store: StorePlace = None,
) -> None:
    """Store every node's readings, and fetch those that go astray, until Ctrl-C."""
    gc.set_threshold(1_000_000)  # over a full batch, in which there is no garbage to find
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    trainer.collect(broker, store, stop=stop, **site.settings(config, username, ca_file, prefix))


def status(store: StorePlace = None, node: Nodes = None, as_json: shared.Json = False) -> None:
    """List the nodes, and exit with 1 if any needs attention."""
    from streetnose.trainer.report.fleet import status_text

    shared.show(summary := trainer.status(store, listed(node)), status_text, as_json)
    raise Exit(int(summary["needs_attention"]))


def dashboard(
    store: StorePlace = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any other lets the network in, with no password.")
    ] = "127.0.0.1",
    port: Port = 8050,
    title: Annotated[str, Option(metavar="TEXT", help="The page's heading.")] = "Street air",
) -> None:
    """Serve a live, read-only page of the fleet, until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        trainer.serve_dashboard(store, host=host, port=port, title=title)


def pull(
    store: StorePlace = None,
    node: Nodes = None,
    since: shared.Since = None,
    until: shared.Until = None,
    timezone: shared.Timezone = None,
    hourly: Annotated[bool, Option("--hourly", help="Hourly means, for openair.")] = False,
    published: Annotated[bool, Option("--published", help="Every field, as it came.")] = False,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Recompute with it, or a folder of them."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="A .csv or .parquet file, or a folder."),
    ] = None,
    parquet: Annotated[bool, Option("--parquet", help="Parquet files in the folder.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Write nodes' stored readings: by default their raw channels, as `train` reads them."""
    from streetnose.trainer.data.align import Window
    from streetnose.trainer.data.times import TimeOptions
    from streetnose.trainer.store.pulling import sections
    from streetnose.trainer.store.saving import save_pulled, write_pulled

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # leaves no draft
    window = Window.between(since, until, TimeOptions(timezone))
    with closing(sections(store, listed(node), window, published, hourly, model)) as pulled:
        if output is None:
            write_pulled(pulled, sys.stdout.buffer, hourly, parquet)
            return
        first, *others = save_pulled(pulled, output, hourly, parquet, overwrite)
    log.info("wrote %s%s", first, f" and {len(others)} more" * bool(others))


def drift(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE...]", help="Nodes' values, in place of the store."),
    ] = None,
    store: StorePlace = None,
    target: Annotated[
        str | None, Option(metavar="NAME", help="The gas, if there are several.")
    ] = None,
    node: Nodes = None,
    since: shared.Since = None,
    until: shared.Until = None,
    timezone: shared.Timezone = None,
    date_order: shared.DateOrder = None,
    as_json: shared.Json = False,
) -> None:
    """Name the nodes that have drifted from the fleet, and exit with 1 if there are any."""
    from streetnose.trainer.drift import drift_text

    findings = trainer.check_drift(
        files or None,
        store=store,
        target=target,
        nodes=listed(node),
        since=since,
        until=until,
        timezone=timezone,
        date_order=date_order,
    )
    if as_json:
        fields = [own._asdict() for own in findings]
        print(json.dumps(fields, indent=2, default=lambda day: f"{day:%Y-%m-%dT%H:%M:%SZ}"))
    else:
        print(drift_text(findings))
    raise Exit(int(any(own.is_flagged for own in findings)))


def forget(
    nodes: Annotated[list[str], Argument(metavar="NODE...", help="Nodes that are retired.")],
    store: StorePlace = None,
) -> None:
    """Take nodes out of `status` and the dashboard until they publish again."""
    forgotten = printable(", ".join(trainer.forget(listed(nodes), store)))
    log.info("took %s off the list; the readings stay", forgotten)
