"""A real node that kills itself at the n-th thing that it does to its models' folder."""

import os
import signal
import sys
import threading

from streetnose.edge.core.station import BaseStation
from streetnose.edge.linux.cli import main

steps_left = int(sys.argv.pop(1))


def step():
    global steps_left
    steps_left -= 1
    if steps_left == 0:
        os.kill(os.getpid(), signal.SIGKILL)


def on_event(name, arguments):
    writes = name != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
    is_step = name in ("open", "os.rename", "os.remove", "subprocess.Popen") and writes
    if is_step and "/models/" in str(arguments[:2]):
        step()


def use(station, predictors, use=BaseStation.use):
    is_a_switch = threading.current_thread() is not threading.main_thread()
    if is_a_switch:
        step()
    use(station, predictors)
    if is_a_switch:
        step()


BaseStation.use = use
sys.addaudithook(on_event)
main()
