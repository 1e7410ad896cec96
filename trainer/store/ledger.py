"""What the store knows of one outbox."""

from typing import Self

import msgspec

from streetnose.trainer.fleet.gaps import Gaps


class Ledger(Gaps):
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
