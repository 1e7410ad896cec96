"""The command that scores."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from streetnose import trainer
from streetnose.export.output import DATA_SUFFIXES, PACKED_SUFFIXES
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.cli import options as shared
from streetnose.trainer.report.score_text import evaluation_text

log = logging.getLogger(__name__)


@shared.with_reading_options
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
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Score a model or calibrated readings against a reference, or on labelled sniffs."""
    has_model = files[0].suffix.lower() not in DATA_SUFFIXES + PACKED_SUFFIXES
    model, data = (files[0], files[1:]) if has_model else (None, files)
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
        **reading,
    )
    if report:
        log.info("wrote %s", report)
    shared.show(scores, evaluation_text, as_json)
