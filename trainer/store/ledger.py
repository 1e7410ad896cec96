"""What the store knows of one outbox."""

from typing import Self

import msgspec

from streetnose.protocol.ranges import Ranges

Runs = list[tuple[int, int]]


class Ledger(msgspec.Struct):
    received: Runs = []
    gone: Runs = []
    last: int = 0  # the highest number that is known to exist
    first_time: int | None = None
    last_time: int = 0
    paced_since: int = 0  # when the period last changed
    # Of the latest reading:
    seq: int = 0
    time: int | None = None  # if its clock was synchronised
    heard: float = 0.0
    latest: msgspec.Raw = msgspec.Raw(b"null")
    steps: tuple[float, ...] = ()  # the last few times between readings

    @classmethod
    def decode(cls, text: str) -> Self:
        return msgspec.json.decode(text, type=cls)

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def period(self) -> float | None:
        """A restart makes one step long, and a clock that is set one short."""
        return sorted(self.steps)[(len(self.steps) - 1) // 2] if self.steps else None

    def missing(self) -> Ranges:
        if self.received == [(1, self.last)]:
            return Ranges()
        return self.absent().without(Ranges(self.gone))

    def absent(self) -> Ranges:
        return Ranges([(1, self.last)]).without(Ranges(self.received))

    def give_up(self, runs: Runs) -> None:
        self.gone = Ranges([*self.gone, *((one, min(end, self.last)) for one, end in runs)]).runs

    def advance(self, seq: int, time: int | None, heard: float, payload: bytes) -> None:
        if time is not None and self.time is not None and time > self.time and seq > self.seq:
            step = (time - self.time) / (seq - self.seq)
            if self.steps != (step, step, step):
                before, self.steps = self.period, (*self.steps[-2:], step)
                if differ(before, self.period):
                    self.paced_since = time
        self.seq, self.time, self.heard = seq, time, heard
        self.last, self.latest = max(self.last, seq), msgspec.Raw(payload)


def differ(period: float | None, other: float | None) -> bool:
    return bool(period and other and not 0.8 < period / other < 1.25)
