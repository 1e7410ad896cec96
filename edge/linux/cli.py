"""The `streetnose-node` command."""

import argparse
import logging
import signal
import sys
import threading

from streetnose.edge.linux.config import read_config
from streetnose.protocol.errors import StreetnoseError


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="streetnose-node", description="A streetnose street node."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="read the sensors and publish predictions over MQTT")
    run.add_argument("--config", default="node.toml", help="the configuration (default: node.toml)")
    run.add_argument("--readings", type=int, metavar="N", help="stop after this many readings")
    arguments = parser.parse_args()
    if arguments.readings is not None and arguments.readings < 1:
        run.error("--readings must be at least 1")

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since the handler may have interrupted code that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    try:
        config = read_config(arguments.config)
        from streetnose.edge.linux.node import run_node

        logging.info("published %d readings", run_node(config, stop, arguments.readings))
    except StreetnoseError as error:
        sys.exit(f"error: {error}")
