"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A weight file (.snm).")]
Data = Annotated[list[Path], Argument(help="A unit's log, as one or more CSV files.")]
Reference = Annotated[
    Path | None,
    Option(metavar="FILE", help="The reference station's CSV, unless the log holds it."),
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
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="How to read 01/02/2020.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
