"""Score a model, or readings that are calibrated already, and write the report."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from streetnose.export.output import check_writable, write_atomically
from streetnose.protocol.durations import parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.assessment.carrying import Carrying, error_of, study_transfer
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.assessment.sniffs import compare_sniffs
from streetnose.trainer.assessment.standards import precision
from streetnose.trainer.assessment.streams import Terms, compare_model, compare_readings
from streetnose.trainer.choices import refuse_options
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Window
from streetnose.trainer.data.cleaning import cleaned
from streetnose.trainer.data.colocation import Colocation, read_reference
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.data.stream import (
    OverlapError,
    Source,
    Stream,
    joined_stream,
    read_parts,
    several,
)
from streetnose.trainer.models import ModelSource, as_model, models_for
from streetnose.trainer.prediction import sniffs_for
from streetnose.trainer.progress import each, step


@step("scoring")
def evaluate(
    model: ModelSource | None,
    data: Data,
    reference: Source | None = None,
    *,
    target: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    interval: str | None = None,
    column: str | Sequence[str] | None = None,
    target_unit: str | None = None,
    reference_uncertainty: float = 0.0,
    report: str | Path | None = None,
    master_model: ModelSource | None = None,
    master: Data | None = None,
    pair_by: Sequence[str] | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """What `streetnose evaluate --json` prints. Doubtful rows are scored like the others.

    With several units, their scores are in `units`. A report leaves out what a model has seen.
    """
    options, paths = (
        ReadOptions(**reading),
        [Path(own) for own in (*several(data), reference, model) if isinstance(own, str | Path)],
    )
    if report:
        check_writable(Path(report), paths)
    else:
        refuse_options({"master-model": master_model, "master": master}, "scores with no --report")
    seconds = parse_duration(interval) if interval else None
    terms = Terms(
        Window.between(since, until, options), seconds, target, bool(report), reference_uncertainty
    )
    models = _models(model, data)
    if models:
        refuse_options({"column": column, "target-unit": target_unit}, "a model, which has its own")
    if models and models[0].instants:
        for_logs = {"reference": reference, "from": since, "until": until, "interval": interval}
        refuse_options(for_logs, "sniffs")
        sets = [
            sniffs_for(own, part)
            for own, part in zip(models, several(data) if models[1:] else [data], strict=True)
        ]
        compared = [
            compare_sniffs(own, sniffs, target, bool(report))
            for own, sniffs in zip(models, sets, strict=True)
        ]

        def compare(other: Model) -> Comparison:
            tested = sets[0][sets[0].labels.index.isin(compared[0].table.index)]
            return compare_sniffs(other, tested, target, True)
    else:
        columns: Sequence[str | None] = [column] if isinstance(column, str) else column or (None,)
        wanted = target or (models[0].slot if models else columns[0])
        station = None if reference is None else read_reference(reference, options, wanted)
        sites = [
            Colocation.of(own, station, options) for own in _logs(data, options, len(models) > 1)
        ]
        if models:
            pairs = zip(models if models[1:] else models * len(sites), sites, strict=True)
            compared = [
                compare_model(own, site, terms) for own, site in each("scoring units", list(pairs))
            ]
        else:
            unit = target_unit and names.unit_named(target_unit)
            compared = [
                compare_readings(own, unit, site, terms) for site in sites for own in columns
            ]

        def compare(other: Model) -> Comparison:
            return compare_model(_as_if_carried(other, models[0]), sites[0], terms)

    summary = _summary(compared)
    if report:
        from streetnose.trainer.report.page import report_page

        carrying = None
        if len(compared) == 1 and models and "transfer" in models[0].header:
            folders = [
                Path(),
                *(own for path in paths for own in (path.parent, path.absolute().parent.parent)),
            ]
            again = reading | ({"pair_by": pair_by} if pair_by else {})
            carrying = study_transfer(
                models[0], data, compare, master_model, master, folders, again
            )
            summary |= _gains(carrying)
        with step("drawing the report"):
            write_atomically(report, report_page(compared, summary, carrying).encode())
    return summary


def _models(model: ModelSource | None, data: Data) -> list[Model]:
    """From a folder, the model of each file's name."""
    if model is None:
        return []
    if isinstance(model, Model) or not Path(model).is_dir():
        return [as_model(model)]
    units = [Path(own).stem if isinstance(own, str | Path) else "a table" for own in several(data)]
    files = models_for(Path(model), units)
    return [as_model(files[name]) for name in units]


def _logs(data: Data, options: ReadOptions, are_units: bool) -> list[Stream]:
    """Files that cover the same time with other values are several units."""
    parts = read_parts(data, options)
    if not are_units:
        with suppress(OverlapError):
            parts = [joined_stream(parts)]
    return [cleaned(own) for own in parts]


def _as_if_carried(other: Model, carried: Model) -> Model:
    """It counts the same intervals as seen, so that both are scored on the same."""
    header = other.header | {key: carried.header[key] for key in ("origin", "transfer")}
    return Model(header, other.chains, other.id)


def _summary(compared: list[Comparison]) -> dict[str, Any]:
    first, *others = compared
    if not others:
        return dict(first.scores)
    measures = {
        tuple(own.scores.get(key) for key in ("target", "unit", "interval")) for own in compared
    }
    if len(measures) > 1:
        raise StreetnoseError("the units must share their target, its unit and their interval")
    summary: dict[str, Any] = {
        "units": [{"name": own.name} | own.scores for own in compared],
        "precision": None,
    }
    if "interval" in first.scores:
        series = [own.table["predicted"] for own in compared]
        gas, unit, seconds = (first.scores[key] for key in ("target", "unit", "interval"))
        summary["precision"] = precision(series, gas, unit, seconds, first.standard)
    return summary


def _gains(carrying: Carrying) -> dict[str, Any]:
    before = carrying.before and error_of(carrying.before)
    return {"error_before_transfer": before, "error_by_samples": carrying.errors}
