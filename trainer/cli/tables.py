"""The commands that print a table."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from streetnose import trainer
from streetnose.trainer.cli import options as shared


def predict(
    model: shared.ModelFile,
    data: shared.Data,
    timezone: shared.Timezone = None,
    date_order: shared.DateOrder = None,
) -> None:
    """Print each row's prediction, uncertainty and quality as CSV."""
    from streetnose.trainer.data.write import write_csv

    table = trainer.predict(model, data, timezone=timezone, date_order=date_order)
    write_csv(table, sys.stdout.buffer)


@shared.with_reading_options
def convert(
    file: Annotated[Path, Argument(help="A portal's download, a log or a table.")],
    target: Annotated[
        str | None, Option(metavar="NAME", help="Print only this gas's valid values.")
    ] = None,
    target_unit: shared.TargetUnit = None,
    **reading: Any,
) -> None:
    """Print any readable file as clean CSV, and say how it was understood."""
    from streetnose.trainer.data.write import write_csv

    table = trainer.convert(
        file,
        target,
        target_unit=target_unit,
        **reading,
    )
    write_csv(table, sys.stdout.buffer, exact=True)
