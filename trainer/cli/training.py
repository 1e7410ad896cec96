"""The command that trains."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from streetnose import trainer
from streetnose.export.output import check_writable
from streetnose.trainer.cli import options as shared
from streetnose.trainer.report.text import training_text

log = logging.getLogger(__name__)


@shared.with_reading_options
def train(
    data: shared.Data,
    target: Annotated[str, Option(metavar="NAME", help="A gas such as no2, or a column's name.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    reference: shared.Reference = None,
    channels: Annotated[
        str | None, Option(metavar="A,B", help="The inputs, in place of all sensor columns.")
    ] = None,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For a log: blend, svr, linear. For a concentration: kernel, svr. "
            "For classes: best, cosine-lda, kernel, pooled-cvs, cvs, lda, ff, cc-pca, "
            "cc-cpca, svm.",
        ),
    ] = None,
    since: shared.Since = None,
    until: shared.Until = None,
    interval: shared.Interval = None,
    temperature: Annotated[
        str | None, Option(metavar="NAME", help="The temperature channel, if its name is unusual.")
    ] = None,
    humidity: Annotated[
        str | None, Option(metavar="NAME", help="The humidity channel, if its name is unusual.")
    ] = None,
    target_unit: shared.TargetUnit = None,
    group: Annotated[
        str | None,
        Option(metavar="LABEL", help="Validate with sniffs that share it kept together."),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="ratio|difference|none", help="For sniffs, in place of validation's choice."
        ),
    ] = None,
    classes: Annotated[
        bool, Option("--classes", help="The target's numbers are the names of classes.")
    ] = False,
    window: Annotated[
        int | None, Option(metavar="L", help="cvs: a composite vector's length.")
    ] = None,
    shift: Annotated[
        int | None, Option(metavar="S", help="cvs: the step from one to the next.")
    ] = None,
    count: Annotated[int | None, Option(metavar="N", help="cvs: how many to select.")] = None,
    dimension: Annotated[
        int | None, Option(metavar="M", help="cvs and its like: how many features.")
    ] = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Fit a model to a log and a reference, or to labelled sniffs."""
    check_writable(output, inputs=[*data, reference] if reference else data)
    model = trainer.train(
        data,
        target,
        reference,
        channels=shared.names(channels),
        method=method,
        since=since,
        until=until,
        interval=interval,
        temperature=temperature,
        humidity=humidity,
        target_unit=target_unit,
        group=group,
        baseline=baseline,
        classes=classes,
        window=window,
        shift=shift,
        count=count,
        dimension=dimension,
        **reading,
    ).model
    trainer.save_model(model, output)
    log.info("wrote %s", output)
    shared.show(trainer.inspect(model), training_text, as_json)
