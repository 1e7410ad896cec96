"""A real node in a World, as fast as it can go. It notes each reading once that is stored."""

import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

from streetnose.edge.emulated.wiring import Wiring
from streetnose.edge.linux.config import read_config
from streetnose.edge.linux.delivery.outbox import Outbox
from streetnose.edge.linux.node import run_node
from streetnose.edge.linux.rig import Rig

from world import BLOCKING, EPOCH, NEVER_READY, World

folder = Path(sys.argv[1])
world, stop = World.at(folder / "world"), threading.Event()
ledger = os.open(folder / "ledger", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


class Clock:
    def now(self):
        return world.seconds - world.booted_at

    def sleep_until(self, moment):
        while world.made >= world.pause_at and not stop.wait(0.01):
            pass
        world.seconds = max(world.seconds, world.booted_at + moment)
        return not stop.is_set()

    def utc(self, moment):
        return EPOCH + world.booted_at + moment + world.clock_error

    def is_synced(self):
        return not world.clock_error


def add_and_note(outbox, reading, *others, add=Outbox.add):
    place = add(outbox, reading, *others)
    os.write(ledger, (reading.encode(*place) + "\n").encode())
    world.made += 1
    return place


def faulty(read):
    def answer(count):
        while world.bus == BLOCKING:
            time.sleep(0.01)
        return bytes(count) if world.bus == NEVER_READY else read(count)

    return answer


Outbox.add = add_and_note
signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
config = read_config(folder / "node.toml")
wiring = Wiring(config.hardware.channels, world.values)
cells = wiring.i2c.chips[0x48]
cells.read = faulty(cells.read)
world.seconds += 60  # a start takes time
run_node(config, stop, rig=Rig(wiring.open_bus, Clock(), str(world.boot), str(world.boot)))
