"""What a user may have to say about a reference file."""

from dataclasses import dataclass

from streetnose.protocol.durations import parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.choices import check_choice
from streetnose.trainer.data import names
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.data.units import STANDARDS


@dataclass(frozen=True)
class ReadOptions(TimeOptions):
    site: str | None = None
    reference_unit: str | None = None
    reference_timezone: str | None = None
    stamps: str | None = None
    standard: str | None = None
    lag: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.for_reference()
        check_choice("stamp", self.stamps or "start", ("start", "end"))
        check_choice("standard", self.standard or "eu", STANDARDS)
        self.lag_seconds()

    def for_reference(self) -> TimeOptions:
        return TimeOptions(self.reference_timezone or self.timezone, self.date_order)

    def named_unit(self) -> str | None:
        return self.reference_unit and names.unit_named(self.reference_unit)

    def lag_seconds(self) -> float:
        """By how much the reference is moved later."""
        text = str(self.lag or "0").strip()
        if not text.strip("+-0.hmins"):
            return 0.0
        try:
            return parse_duration(text.lstrip("+-")) * (-1 if text.startswith("-") else 1)
        except StreetnoseError:
            raise StreetnoseError(f"--lag is like 1h, -30m or 0, not {self.lag!r}") from None
