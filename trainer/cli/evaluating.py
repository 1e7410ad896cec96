"""The command that scores."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.cli import options as shared
from streetnose.trainer.report.text import evaluation_text

log = logging.getLogger(__name__)

_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xls", ".ods", ".parquet")


def evaluate(
    files: Annotated[
        list[Path],
        Argument(
            metavar="[MODEL] DATA...",
            help="A model or a folder of them, unless the data are calibrated. Then one unit's "
            "data, or several units'.",
        ),
    ],
    reference: shared.Reference = None,
    target: Annotated[
        str | None, Option(metavar="NAME", help="The reference column, if several would do.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a report, as one HTML page.")
    ] = None,
    since: shared.Since = None,
    until: shared.Until = None,
    interval: shared.Interval = None,
    column: Annotated[
        str | None, Option(metavar="A,B", help="With no model: each unit's calibrated column.")
    ] = None,
    target_unit: shared.TargetUnit = None,
    reference_uncertainty: Annotated[
        float, Option(metavar="U", min=0, help="The reference's own, for the EU figure.")
    ] = 0.0,
    master_model: Annotated[
        Path | None, Option(metavar="MODEL", help="For a carried model's report: its origin.")
    ] = None,
    master: Annotated[
        Path | None, Option(metavar="DATA", help="For the same: the master's data.")
    ] = None,
    pair_by: Annotated[
        str | None, Option(metavar="A,B", help="For the same, on sniffs: as in transfer.")
    ] = None,
    timezone: shared.Timezone = None,
    date_order: shared.DateOrder = None,
    site: shared.Site = None,
    reference_unit: shared.ReferenceUnit = None,
    reference_timezone: shared.ReferenceTimezone = None,
    stamps: shared.Stamps = None,
    standard: shared.Standard = None,
    lag: shared.Lag = None,
    as_json: shared.Json = False,
) -> None:
    """Score a model or calibrated readings against a reference, or on labelled sniffs."""
    model, data = (
        (None, files) if files[0].suffix.lower() in _DATA_SUFFIXES else (files[0], files[1:])
    )
    if not data:
        raise StreetnoseError(f"name the data to score {model} on")
    scores = trainer.evaluate(
        model,
        data,
        reference,
        target=target,
        since=since,
        until=until,
        interval=interval,
        column=shared.names(column),
        target_unit=target_unit,
        reference_uncertainty=reference_uncertainty,
        report=report,
        master_model=master_model,
        master=master,
        pair_by=shared.names(pair_by),
        timezone=timezone,
        date_order=date_order,
        site=site,
        reference_unit=reference_unit,
        reference_timezone=reference_timezone,
        stamps=stamps,
        standard=standard,
        lag=lag,
    )
    if report:
        log.info("wrote %s", report)
    shared.show(scores, evaluation_text, as_json)
