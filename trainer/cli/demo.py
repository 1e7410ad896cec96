"""The command that needs no data."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from streetnose.trainer.cli import fleet


def demo(
    keep: Annotated[
        Path | None, Option(metavar="FOLDER", help="Leave the data, models and node.toml here.")
    ] = None,
    dashboard: Annotated[
        bool, Option("--dashboard", help="Instead, show a simulated fleet until Ctrl-C.")
    ] = False,
    port: fleet.Port = 8050,
) -> None:
    """Simulate, train, transfer, export, run a node and update it, with no hardware."""
    from streetnose.trainer.demo import run_demo, show_town

    logging.getLogger("streetnose.trainer").setLevel(logging.WARNING)
    logging.getLogger("streetnose.trainer.dashboard").setLevel(logging.INFO)
    logging.getLogger("streetnose.edge").setLevel(logging.ERROR)
    with TemporaryDirectory() as scratch:
        if dashboard:
            show_town(keep or Path(scratch), port, lambda line: print(line, flush=True))
        else:
            run_demo(keep or Path(scratch), lambda line: print(line, flush=True))
