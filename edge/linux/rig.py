"""What a node runs on: the board's buses and clock, or emulated ones."""

import logging
import os
import threading
from typing import NamedTuple

from streetnose.edge.interfaces import Clock
from streetnose.edge.linux.board_bus import open_board_bus
from streetnose.edge.linux.clock import SystemClock, boot_id
from streetnose.edge.linux.hardware_config import Hardware
from streetnose.edge.linux.sensors import OpenBus

log = logging.getLogger(__name__)


class Rig(NamedTuple):
    open_bus: OpenBus
    clock: Clock
    boot: str  # new whenever the machine has started
    timeline: str  # the same for as long as the clock's moments can be compared
    shortest_step: float = 0.0  # between two samples that can differ


def open_rig(hardware: Hardware, stop: threading.Event) -> Rig:
    emulation, names = hardware.emulation, [own.name for own in hardware.channels]
    if not emulation:
        return Rig(open_board_bus, SystemClock(stop), boot_id(), boot_id())

    from streetnose.edge.emulated.log_replay import LogReplay
    from streetnose.edge.emulated.recording import Recording
    from streetnose.edge.emulated.sniff_replay import SniffReplay
    from streetnose.edge.emulated.wiring import Wiring

    replay: LogReplay | SniffReplay
    if hardware.sniff:
        replay, step = SniffReplay(emulation.log, names, emulation.speed, stop), 0.0
    else:
        recording = Recording(emulation.log, names, emulation.start)
        replay, step = LogReplay(recording, emulation.speed, stop), recording.row_seconds
    log.info("the hardware is emulated, replaying %s", emulation.log)
    wiring = Wiring(hardware.channels, lambda: replay.values)
    return Rig(wiring.open_bus, replay, boot_id(), os.urandom(8).hex(), step)
