"""The arguments and options that commands share."""

import json
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A weight file (.snm), or to run only, ONNX.")
]
Data = Annotated[
    list[Path],
    Argument(help="A unit's log in one or more files, or sniffs: an index, a folder or a table."),
]
Reference = Annotated[
    Path | None,
    Option(metavar="FILE", help="The reference station's file, unless the log holds it."),
]
Since = Annotated[
    str | None, Option("--from", metavar="TIME", help="Start here, as in 2020-01-25.")
]
Until = Annotated[str | None, Option(metavar="TIME", help="End just before this time.")]
Interval = Annotated[
    str | None,
    Option(metavar="DURATION", help="Average over this, not the reference's interval or 1h."),
]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="The zone of times that name none, as in Europe/Rome.")
]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="How to read 01/02/2020.")]
Site = Annotated[
    str | None, Option(metavar="NAME", help="The reference's station, if its file has several.")
]
ReferenceUnit = Annotated[
    str | None, Option(metavar="UNIT", help="The reference's unit, if its file names none.")
]
ReferenceTimezone = Annotated[
    str | None, Option(metavar="ZONE", help="The reference's zone, if it is not the log's.")
]
Stamps = Annotated[
    str | None, Option(metavar="start|end", help="What the reference's times mark of an interval.")
]
Standard = Annotated[
    str | None, Option(metavar="eu|us", help="Convert between ppb and µg/m³ at 20 or at 25 °C.")
]
Lag = Annotated[
    str | None, Option(metavar="DURATION", help="Move the reference later: 1h, -1h, or 0 for not.")
]
TargetUnit = Annotated[
    str | None, Option(metavar="UNIT", help="Convert to it, or name it if the file does not.")
]
# How files are read, wherever a reference may be among them.
_READING = {
    "timezone": Timezone,
    "date_order": DateOrder,
    "site": Site,
    "reference_unit": ReferenceUnit,
    "reference_timezone": ReferenceTimezone,
    "stamps": Stamps,
    "standard": Standard,
    "lag": Lag,
}
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer then offers them, and the command takes them as `**reading`."""
    *own, _ = signature(command).parameters.values()
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _READING.items()
    ]
    command.__signature__ = Signature([*own, *shared])  # type: ignore[attr-defined]
    return command


def names(listed: str | None) -> list[str] | None:
    return [name.strip() for name in listed.split(",") if name.strip()] if listed else None


def show(summary: Any, as_text: Callable[[Any], str], as_json: bool) -> None:
    print(json.dumps(summary, indent=2) if as_json else as_text(summary))
