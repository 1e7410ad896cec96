"""The commands of `streetnose-node`. Each imports only what it needs."""

import argparse
import logging
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from streetnose.edge.linux.watchdog import WatchedStop
from streetnose.protocol.errors import StreetnoseError

# Each of these would otherwise end or freeze the process with its pins as they are.
_STOP_SIGNALS = ("INT", "TERM", "HUP", "QUIT", "USR1", "USR2", "ALRM", "XCPU", "PWR", "TSTP")
_IGNORED_SIGNALS = (signal.SIGTTIN, signal.SIGTTOU)

Parsed = TypeVar("Parsed")


def run_command() -> None:
    arguments = _parser().parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    stop = WatchedStop()
    for number in (getattr(signal, f"SIG{name}") for name in _STOP_SIGNALS):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
            # From a thread, since the handler may have interrupted code that holds the lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    for number in _IGNORED_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    try:
        arguments.command(arguments, stop)
    except StreetnoseError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        sys.stdout = None  # or Python would try to flush it again
        sys.exit(1)


def _run(arguments: argparse.Namespace, stop: threading.Event) -> None:
    from streetnose.edge.linux.config import read_config

    config = _read_or_make_safe(read_config, arguments.config)
    from streetnose.edge.linux.node import run_node

    made = run_node(config, stop, arguments.readings, arguments.unattended)
    logging.info("made %d readings", made)


def _doctor(arguments: argparse.Namespace, _: threading.Event) -> None:
    from streetnose.edge.linux.doctor import examine, show

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # it holds no pin
    if not show(examine(Path(arguments.config)), arguments.json):
        sys.exit(1)


def _install_service(arguments: argparse.Namespace, _: threading.Event) -> None:
    from streetnose.edge.linux.service import install_service

    program = Path(sys.argv[0]).absolute()
    print(install_service(Path(arguments.config), program, arguments.user, arguments.output))


def _record(arguments: argparse.Namespace, stop: threading.Event) -> None:
    from streetnose.edge.linux.config import read_hardware

    hardware = _read_or_make_safe(read_hardware, arguments.config)
    from streetnose.edge.linux.recorder import record

    saved = record(hardware, arguments.label, arguments.folder, arguments.count, stop)
    if saved < arguments.count:
        raise StreetnoseError(f"stopped after {saved} of {arguments.count} sniffs, which are saved")


def _safe(arguments: argparse.Namespace, _: threading.Event) -> None:
    _make_safe(arguments.config)


def _read_or_make_safe(read: Callable[[str], Parsed], path: str) -> Parsed:
    try:
        return read(path)
    except StreetnoseError:
        with suppress(StreetnoseError):
            _make_safe(path)
        raise


def _make_safe(path: str) -> None:
    from streetnose.edge.linux.config import read_pins
    from streetnose.edge.linux.pins import pin_opener, switched

    pins, faults, emulation = read_pins(path)
    if pins:
        with switched(pins, pin_opener(emulation, lambda: 0.0)):
            logging.info("in their safe state: %s", ", ".join(pin.name for pin in pins))
    if faults or not pins:
        raise StreetnoseError(f"{path}: {'; '.join(faults) or 'it has no [sniff.pins]'}")


def _parser() -> argparse.ArgumentParser:
    # Given no width, argparse imports shutil and its archivers to find one.
    layout = partial(argparse.HelpFormatter, width=79)
    new_parser = partial(argparse.ArgumentParser, formatter_class=layout)
    parser = new_parser(prog="streetnose-node", description="A streetnose street node.")
    commands = parser.add_subparsers(  # type: ignore[call-overload]
        prog=parser.prog, required=True, metavar="COMMAND", parser_class=new_parser
    )
    run = commands.add_parser("run", help="read the sensors and publish predictions over MQTT")
    run.add_argument("--readings", type=_count, metavar="N", help="stop after this many readings")
    run.add_argument(
        "--unattended",
        action="store_true",
        help="go on without a model or a bus that cannot be opened, and report it",
    )
    doctor = commands.add_parser("doctor", help="check everything, and say how to mend it")
    doctor.add_argument("--json", action="store_true", help="print the findings as JSON")
    service = commands.add_parser("install-service", help="write a systemd unit for the node")
    service.add_argument("--user", metavar="NAME", help="to run as (default: who called sudo)")
    service.add_argument(
        "--output",
        "-o",
        type=Path,
        default="/etc/systemd/system/streetnose.service",
        metavar="FILE",
        help="the unit (default: %(default)s)",
    )
    record = commands.add_parser("record", help="run sniff cycles and save them for training")
    record.add_argument("--label", required=True, metavar="NAME", help="a class or a concentration")
    record.add_argument(
        "--count", type=_count, default=1, metavar="N", help="how many (default: 1)"
    )
    record.add_argument("--folder", type=Path, default="sniffs", help="the set (default: sniffs)")
    safe = commands.add_parser("safe", help="put the sniff cycle's pins in their safe state")
    actions = {run: _run, doctor: _doctor, service: _install_service, record: _record, safe: _safe}
    for own, command in actions.items():
        own.add_argument(
            "--config", default="node.toml", help="the configuration (default: node.toml)"
        )
        own.set_defaults(command=command)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
