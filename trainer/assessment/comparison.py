"""One unit's predictions beside the truth."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from streetnose.protocol.model import Model


@dataclass(frozen=True)
class Comparison:
    """`table` has `predicted` and `actual`, by interval or by sniff."""

    name: str
    model: Model | None  # None for readings that came calibrated
    table: pd.DataFrame
    scores: dict[str, Any]  # what `evaluate --json` prints
    qualities: dict[str, float]  # the share of rows that each quality has
    notes: tuple[str, ...] = ()
    reference: str = ""
    standard: str = "eu"
    weather: dict[str, str] = field(default_factory=dict)  # its columns in `table`, by role
    days: pd.DataFrame | None = None  # the share of each day that each side has
    cautions: tuple[str, ...] = ()  # what was assumed or done, that the scores depend on
