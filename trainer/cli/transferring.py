"""The commands `transfer` and `select`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.cli import options as shared
from streetnose.trainer.report.text import transfer_text

log = logging.getLogger(__name__)

_SELECTORS = "medoids, kennard-stone, spxy or kernel-spxy."


class ListOptions(TyperCommand):
    """Lets `--unit a b` stand for `--unit a --unit b`, which is what a shell makes of `*.csv`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            if not word.startswith("-") and spelled[-2:-1] in (["--unit"], ["--master"]):
                spelled.append(spelled[-2])
            spelled.append(word)
        return super().parse_args(ctx, spelled)


@shared.with_reading_options
def transfer(
    model: shared.ModelFile,
    unit: Annotated[
        list[Path], Option(metavar="DATA...", help="One log or set of sniffs for each unit.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="A file, or for several units a folder.")
    ],
    master: Annotated[
        list[Path] | None, Option(metavar="DATA...", help="The master's data from the same air.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="NAME", help="The column of true values, if any are known.")
    ] = None,
    reference: shared.Reference = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="Fit on so many intervals or sniffs only.")
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="prior, svr, ds, pds, sst, osc, slope-bias or fresh.")
    ] = "prior",
    selector: Annotated[str | None, Option(metavar="NAME", help=_SELECTORS)] = None,
    pair_by: Annotated[
        str | None, Option(metavar="A,B", help="The labels in which two sniffs of a pair agree.")
    ] = None,
    since: shared.Since = None,
    until: shared.Until = None,
    jobs: Annotated[int | None, Option(metavar="N", help="How many processes to use.")] = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Carry the master's model to other units."""
    from streetnose.trainer.transfers.outputs import plan_outputs, save_outcome

    loaded = trainer.load_model(model)
    inputs = [model, *unit, *(master or []), *([reference] if reference else [])]
    plan = plan_outputs(unit, Path(output), output.endswith("/"), inputs)
    outcomes = trainer.transfer_fleet(
        loaded,
        {name: source for name, (source, _) in plan.items()},
        master,
        target=target,
        reference=reference,
        samples=samples,
        method=method,
        selector=selector,
        pair_by=shared.names(pair_by),
        since=since,
        until=until,
        jobs=jobs,
        **reading,
    )
    rows = [save_outcome(name, outcome, plan[name][1]) for name, outcome in outcomes.items()]
    failed = [row for row in rows if "error" in row]
    if as_json or len(rows) > len(failed) or len(rows) > 1:
        summary = rows if len(rows) > 1 else rows[0]
        shared.show(summary, lambda _: transfer_text(rows, loaded.header["target"]), as_json)
    if failed and len(rows) == 1:
        raise StreetnoseError(failed[0]["error"])
    if failed:
        raise StreetnoseError(
            f"{len(failed)} of the {len(rows)} units got no model: "
            + ", ".join(row["unit"] for row in failed)
        )
    log.info("wrote %s", output)


def select(
    model: shared.ModelFile,
    data: shared.Data,
    samples: Annotated[int, Option(metavar="N", help="How many to choose.")],
    selector: Annotated[str, Option(metavar="NAME", help=_SELECTORS)] = "medoids",
    since: shared.Since = None,
    until: shared.Until = None,
    timezone: shared.Timezone = None,
    date_order: shared.DateOrder = None,
) -> None:
    """Print, as CSV, which of the master's samples to measure again on another unit."""
    from streetnose.trainer.data.write import write_csv

    chosen = trainer.select(
        model,
        data,
        samples,
        selector=selector,
        since=since,
        until=until,
        timezone=timezone,
        date_order=date_order,
    )
    write_csv(chosen, sys.stdout.buffer)
