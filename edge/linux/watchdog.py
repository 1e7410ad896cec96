"""Tell systemd that the node is alive, for as long as it keeps to its schedule."""

import os
import threading
import time
from contextlib import suppress


class WatchedStop(threading.Event):
    """The sampling loop waits on this between samples, so one that hangs falls silent."""

    def __init__(self) -> None:
        super().__init__()
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = int(os.environ.get("WATCHDOG_USEC", 60e6)) / 4e6
        self._due = 0.0

    def wait(self, timeout: float | None = None) -> bool:
        if not self._address or timeout is None:
            return super().wait(timeout)
        end = time.monotonic() + timeout
        while True:
            if (now := time.monotonic()) >= self._due:
                self._notify(b"WATCHDOG=1" if self._due else b"READY=1\nWATCHDOG=1")
                self._due = now + self._interval
            if super().wait(min(end, self._due) - now) or time.monotonic() >= end:
                return self.is_set()

    def _notify(self, news: bytes) -> None:
        import socket

        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(news, socket.MSG_DONTWAIT, self._address)
