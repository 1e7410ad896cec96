"""The commands."""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option, Typer

from streetnose import trainer
from streetnose.export.output import check_writable
from streetnose.trainer.cli import evaluating, fleet, nodes, releases, transferring
from streetnose.trainer.cli import options as shared
from streetnose.trainer.report.text import model_text, training_text

log = logging.getLogger(__name__)

app = Typer(
    help="Calibrate low-cost gas sensors, and export the models that street nodes run.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def demo(
    keep: Annotated[
        Path | None, Option(metavar="FOLDER", help="Leave the data, models and node.toml here.")
    ] = None,
    dashboard: Annotated[
        bool, Option("--dashboard", help="Instead, show a simulated fleet until Ctrl-C.")
    ] = False,
    port: fleet.Port = 8050,
) -> None:
    """Simulate, train, transfer, export, run a node and update it, with no hardware."""
    from streetnose.trainer.demo import run_demo, show_town

    logging.getLogger("streetnose.trainer").setLevel(logging.WARNING)
    logging.getLogger("streetnose.trainer.dashboard").setLevel(logging.INFO)
    logging.getLogger("streetnose.edge").setLevel(logging.ERROR)
    with TemporaryDirectory() as scratch:
        if dashboard:
            show_town(keep or Path(scratch), port, lambda line: print(line, flush=True))
        else:
            run_demo(keep or Path(scratch), lambda line: print(line, flush=True))


@app.command()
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
        timezone=timezone,
        date_order=date_order,
        site=site,
        reference_unit=reference_unit,
        reference_timezone=reference_timezone,
        stamps=stamps,
        standard=standard,
        lag=lag,
    ).model
    trainer.save_model(model, output)
    log.info("wrote %s", output)
    shared.show(trainer.inspect(model), training_text, as_json)


app.command(cls=transferring.ListOptions)(transferring.transfer)
app.command()(transferring.select)


@app.command()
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


app.command()(evaluating.evaluate)


@app.command()
def convert(
    file: Annotated[Path, Argument(help="A portal's download, a log or a table.")],
    target: Annotated[
        str | None, Option(metavar="NAME", help="Print only this gas's valid values.")
    ] = None,
    target_unit: shared.TargetUnit = None,
    timezone: shared.Timezone = None,
    date_order: shared.DateOrder = None,
    site: shared.Site = None,
    reference_unit: shared.ReferenceUnit = None,
    reference_timezone: shared.ReferenceTimezone = None,
    stamps: shared.Stamps = None,
    standard: shared.Standard = None,
    lag: shared.Lag = None,
) -> None:
    """Print any readable file as clean CSV, and say how it was understood."""
    from streetnose.trainer.data.write import write_csv

    table = trainer.convert(
        file,
        target,
        target_unit=target_unit,
        timezone=timezone,
        date_order=date_order,
        site=site,
        reference_unit=reference_unit,
        reference_timezone=reference_timezone,
        stamps=stamps,
        standard=standard,
        lag=lag,
    )
    write_csv(table, sys.stdout.buffer, exact=True)


@app.command()
def export(
    model: shared.ModelFile,
    onnx: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
) -> None:
    """Write a model as a self-contained ONNX graph."""
    check_writable(onnx, inputs=[model])
    from streetnose.trainer.models import with_stages

    trainer.save_onnx(with_stages(model), onnx)
    log.info("wrote %s", onnx)


@app.command()
def inspect(model: shared.ModelFile, as_json: shared.Json = False) -> None:
    """Show what a model needs, how good it is and where it came from."""
    shared.show(trainer.inspect(model), model_text, as_json)


app.command()(nodes.bundle)
app.command()(releases.keygen)
app.command()(releases.provision)
app.command()(releases.deploy)
app.command()(releases.rollback)
app.command()(nodes.watch)
app.command()(fleet.collect)
app.command()(fleet.status)
app.command()(fleet.dashboard)
app.command()(fleet.pull)
app.command()(fleet.drift)
app.command()(fleet.forget)
