"""Record sniffs into a folder for each label, as `streetnose train` reads them."""

import csv
import io
import logging
import os
import re
import threading
import time
from itertools import islice
from pathlib import Path

from streetnose.edge.core.cycle import Sniff
from streetnose.edge.linux.bench import open_bench
from streetnose.edge.linux.durable import write_whole
from streetnose.edge.linux.hardware_config import Hardware
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.sniff_config import SniffConfig
from streetnose.protocol.errors import StreetnoseError

log = logging.getLogger(__name__)


def record(hardware: Hardware, label: str, folder: Path, count: int, stop: threading.Event) -> int:
    """Run so many cycles, one straight after the other. Return how many were saved."""
    config = hardware.sniff
    if config is None:
        raise StreetnoseError("recording needs a sniff cycle; add a [sniff] table")
    if not re.fullmatch(r"[^\W_][\w .+-]{0,63}(?<![ .])", label):
        raise StreetnoseError(
            f"a label names a folder: up to 64 letters, digits, spaces and _.+-, not {label!r}"
        )
    if (folder / "index.csv").exists():
        raise StreetnoseError(f"{folder} has an index, which would hide new sniffs; see --folder")
    saved = 0
    try:
        (folder / label).mkdir(parents=True, exist_ok=True)
        with open_bench(hardware, config, stop, Problems()) as bench:
            log.info("recording %d of %g s", count, config.seconds)
            for sniff in islice(bench.sniffs(0.0, threading.Event()), count):
                if dead := [n for n, curve in sniff.curves.items() if all(x != x for x in curve)]:
                    raise StreetnoseError(
                        f"{', '.join(dead)} gave no value; this sniff is not saved"
                    )
                stamp = time.strftime(
                    "%Y%m%dT%H%M%SZ", time.gmtime(bench.rig.clock.utc(sniff.start))
                )
                # A Pi's clock may repeat itself, so the time alone is no safe name.
                path = folder / label / f"{stamp}-{os.urandom(4).hex()}.csv"
                write_whole(path, _as_csv(sniff, config).encode())
                print(path, flush=True)
                saved += 1
    except OSError as error:
        raise StreetnoseError(f"cannot record into {folder}: {error.strerror}") from None
    return saved


def _as_csv(sniff: Sniff, config: SniffConfig) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["seconds", "phase", *sniff.curves])
    phases = (phase.name for phase in config.phases for _ in range(phase.samples))
    for slot, (phase, *values) in enumerate(zip(phases, *sniff.curves.values(), strict=True)):
        cells = (f"{value:.9g}" if value == value else "" for value in values)
        writer.writerow([f"{slot * sniff.step:.10g}", phase, *cells])
    return text.getvalue()
