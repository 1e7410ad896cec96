"""What a node under test lives in: its clock and its bus, in a file that outlasts a kill."""

import ctypes
import math
import mmap

EPOCH = 1_700_000_040  # the true time at the start, on a round minute
HEALTHY, BLOCKING, NEVER_READY = range(3)


class World(ctypes.Structure):
    _fields_ = (
        ("seconds", ctypes.c_double),  # true time since EPOCH
        ("clock_error", ctypes.c_double),  # the clock is synchronised while this is 0
        ("boot", ctypes.c_long),
        ("booted_at", ctypes.c_double),
        ("bus", ctypes.c_long),
        ("made", ctypes.c_long),
        ("pause_at", ctypes.c_long),
    )

    @classmethod
    def at(cls, path):
        if not path.exists():
            path.write_bytes(bytes(ctypes.sizeof(cls)))
        with path.open("r+b") as file:
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))

    def values(self):
        """Simulated air. Two more channels spell the true minute, to check each stamp by."""
        minute = int(self.seconds // 60)
        day, ripple = math.sin(minute * math.tau / 1440), math.sin(minute * 0.7)
        return {
            "no2_we_mv": 275 + 4 * day + ripple,
            "no2_aux_mv": 290 + day + 0.3 * ripple,
            "ox_we_mv": 310 + 3 * day - ripple,
            "ox_aux_mv": 293 + day - 0.3 * ripple,
            "temperature": 17 + 5 * day,
            "humidity": 60 - 15 * day,
            "thousands": 1 + minute // 1000,
            "units": 1 + minute % 1000,
        }


def true_time(reading):
    return EPOCH + 60 * (1000 * round(reading["thousands"] - 1) + round(reading["units"] - 1))
