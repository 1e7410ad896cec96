"""The commands that deal with nodes and boards."""

import json
import logging
import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.cli import broker_options as site
from streetnose.trainer.cli.node_options import Nodes, listed
from streetnose.trainer.fleet.node_names import is_pattern

log = logging.getLogger(__name__)


def watch(
    broker: site.Address = None,
    config: site.Config = None,
    username: site.Username = None,
    ca_file: site.CaFile = None,
    prefix: site.Prefix = None,
    node: Nodes = None,
    backfill: Annotated[
        bool, Option("--backfill", help="Also fetch all the readings that the nodes still hold.")
    ] = False,
    count: Annotated[
        int | None, Option(metavar="N", min=1, help="Stop after so many readings.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print each reading as JSON.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Print one node's log, for `train`.")] = False,
) -> None:
    """Show readings as they arrive, until Ctrl-C."""
    from streetnose.trainer.report.readings import reading_line, write_log

    nodes = listed(node)
    if as_csv and (as_json or len(nodes) != 1 or is_pattern(nodes[0])):
        raise StreetnoseError(
            "--csv writes one node's log; name it with --node, and give no --json"
        )
    settings = site.settings(config, username, ca_file, prefix)
    arriving = trainer.subscribe(broker, node=nodes, backfill=backfill, **settings)
    readings = islice(arriving, count)
    try:
        if as_csv:
            write_log(readings, sys.stdout)
        for reading in () if as_csv else readings:
            print(json.dumps(reading) if as_json else reading_line(reading), flush=True)
    except KeyboardInterrupt:
        pass


def bundle(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Weight files (.snm).")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write.")],
) -> None:
    """Write the portable core and models into a folder for a MicroPython board."""
    written = trainer.bundle(models, output)
    size = sum(path.stat().st_size for path in written)
    log.info(
        "wrote %d files, %.0f kB; copy what is in %s to the board", len(written), size / 1e3, output
    )
