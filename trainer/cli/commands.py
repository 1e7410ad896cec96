"""The commands, in the order of `--help`."""

from typer import Typer

from streetnose.trainer.cli import (
    demo,
    evaluating,
    fleet,
    models,
    nodes,
    releases,
    tables,
    training,
    transferring,
)

app = Typer(
    help="Calibrate low-cost gas sensors, and export the models that street nodes run.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

app.command()(demo.demo)
app.command()(training.train)
app.command(cls=transferring.ListOptions)(transferring.transfer)
app.command()(transferring.select)
app.command()(tables.predict)
app.command()(evaluating.evaluate)
app.command()(tables.convert)
app.command()(models.export)
app.command()(models.inspect)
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
