"""Compare a log's predictions with a reference, as means over intervals."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetnose.protocol.durations import format_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.assessment.metrics import closeness
from streetnose.trainer.assessment.standards import epa_targets, eu_uncertainty
from streetnose.trainer.assessment.truth import true_series
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Grid, Window, check_overlap, iso
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.columns import find_target
from streetnose.trainer.data.stream import unix_seconds
from streetnose.trainer.prediction import predict_stream
from streetnose.trainer.training.features import find_weather

log = logging.getLogger(__name__)

_MIN_INTERVALS = 3


@dataclass(frozen=True)
class Terms:
    window: Window
    seconds: float | None
    target: str | None
    test_only: bool  # intervals that the model has seen are left out, and not just counted
    u_ref: float = 0.0


def compare_model(model: Model, site: Colocation, terms: Terms) -> Comparison:
    predictions = predict_stream(model, site.log).rename(columns={model.value_name: "predicted"})
    truth = true_series(model, site, terms.target)
    if (lag := model.header["origin"].get("lag")) and site.options.lag is None:
        log.warning(
            "the model was trained with --lag=%gh, which these files may need too", lag / 3600
        )
    return _compared(
        site.log.name, model, predictions, truth, (model.slot, model.unit), site, terms
    )


def compare_readings(
    column: str | None, unit: str | None, site: Colocation, terms: Terms
) -> Comparison:
    """For values that are calibrated already. With no unit, they have the reference's."""
    if not (target := terms.target or (column and names.gas_of(column))):
        raise StreetnoseError("name the reference's gas or column with --target")
    if not column and site.reference is site.log:
        raise StreetnoseError("name the sensor's column with --column, or give a --reference file")
    try:
        (found,) = site.log.columns([column]) if column else [find_target(site.log, target, False)]
    except StreetnoseError:
        listed = ", ".join(site.log.table.columns)
        raise StreetnoseError(
            f"name the sensor's column with --column; {site.log.name} has: {listed}"
        ) from None
    own = site.log.unit_of(found)
    if own and own not in names.CONCENTRATIONS:
        raise StreetnoseError(f"{found!r} is in {own}, so it is not calibrated; give a model")
    truth, unit = site.target(target, own or unit)
    if site.reference is site.log and truth.name == found:
        raise StreetnoseError(f"{found!r} is the reference itself; name the sensor's with --column")
    slot = names.pollutant_of(str(truth.name)) or names.quantity(str(truth.name))
    predictions = site.log.table[[found]].set_axis(["predicted"], axis=1)
    if margins := site.log.find(f"{slot}_uncertainty") or site.log.find("uncertainty"):
        predictions["uncertainty"] = site.log.table[margins]
    name = f"{found} in {site.log.name}"
    return _compared(name, None, predictions, truth, (slot, unit), site, terms)


def _compared(
    name: str,
    model: Model | None,
    rows: pd.DataFrame,
    truth: pd.Series,
    measure: tuple[str, str | None],
    site: Colocation,
    terms: Terms,
) -> Comparison:
    window, (slot, unit) = terms.window, measure
    check_overlap(rows, truth, window)
    grid = Grid.between(rows.index, truth.index, terms.seconds)
    length = pd.Timedelta(seconds=grid.seconds)
    numbers = rows.drop(columns="quality").astype(float) if model else rows
    own, theirs = (
        window.rows(grid.means(t), grid.seconds) for t in (numbers, truth.to_frame("actual"))
    )
    table = own.join(theirs, how="inner")
    if len(table) < _MIN_INTERVALS:
        raise StreetnoseError(
            f"too few hours to score: the reference and all channels cover {len(table)} intervals "
            f"of {format_duration(grid.seconds)} to 75%, and at least {_MIN_INTERVALS} are needed"
        )
    seen = _seen_by(model, table.index, length)
    left_out = _left_out(model, seen, terms.test_only)
    table = table[~seen] if terms.test_only else table
    span = Window(table.index[0], table.index[-1] + length)
    slots = pd.date_range(table.index[0], table.index[-1], freq=length)
    slots = slots[~_seen_by(model, slots, length)] if terms.test_only else slots
    has = pd.DataFrame(
        {"sensor": slots.isin(own.index), "reference": slots.isin(theirs.index)}, slots
    )

    weather = dict(
        zip(("temperature", "humidity"), find_weather(list(site.log.table.columns)), strict=True)
    )
    for role, column in weather.items():
        if column:
            table[role] = grid.means(span.rows(site.log.table[[column]])).iloc[:, 0]
    shares = (
        _within(rows, table.index, length)["quality"].value_counts(normalize=True)
        if model
        else pd.Series()
    )
    scores = {
        "model": model and model.id,
        "target": slot,
        "unit": unit,
        "from": iso(table.index[0]),
        "until": iso(table.index[-1] + length),
        "interval": grid.seconds,
        "intervals": len(table),
        "intervals_in_training_period": int(seen.sum()) - left_out,
        "left_out_as_training": left_out,
        "completeness": len(table) / len(slots),
        **closeness(table),
        "share_ok": float(shares.get("ok", 0)) if model else None,
        "epa": epa_targets(table, slot, unit, grid.seconds, site.standard),
        "eu": eu_uncertainty(table, slot, unit, grid.seconds, site.standard, terms.u_ref),
    }
    sources = (site.log,) if site.reference is site.log else (site.log, site.reference)
    notes = [f"{source.name}: {note}" for source in sources for note in source.notes]
    cautions = list(filter(None, [site.unit_doubt(str(truth.name), unit)]))
    if lag := site.options.lag_seconds():
        cautions.append(
            f"The reference was moved {format_duration(abs(lag))} "
            f"{'later' if lag > 0 else 'earlier'}, with --lag"
        )
    if not site.log.zoned:
        notes.append("The files name no zone, and their times are shown as if they were UTC")
    return Comparison(
        name,
        model,
        table,
        scores,
        {str(quality): float(share) for quality, share in shares.items()},
        tuple(notes),
        f"{truth.name} in {site.reference.name}",
        site.standard,
        {role: column for role, column in weather.items() if column},
        has.resample("1D").mean() if grid.seconds < 86400 else has.astype(float),
        tuple(cautions),
    )


def _within(rows: pd.DataFrame, starts: pd.Index, length: pd.Timedelta) -> pd.DataFrame:
    """The rows of the intervals that are scored."""
    times, firsts = unix_seconds(rows.index), unix_seconds(starts)
    since = times - firsts[np.searchsorted(firsts, times, "right") - 1]
    return rows[(since >= 0) & (since < length.total_seconds())]


def _periods(model: Model | None) -> list[tuple[str, str]]:
    """Of training and, for a carried model, of the time beside its master."""
    parts = [model.header["origin"], model.header.get("transfer", {})] if model else []
    return [(own["from"], own["until"]) for own in parts if "from" in own]


def _seen_by(model: Model | None, starts: pd.Index, length: pd.Timedelta) -> NDArray[np.bool_]:
    seen = np.zeros(len(starts), dtype=bool)
    for first, end in _periods(model):
        seen |= (starts > pd.Timestamp(first) - length) & (starts < pd.Timestamp(end))
    return seen


def _left_out(model: Model | None, seen: NDArray[np.bool_], test_only: bool) -> int:
    if not seen.any():
        return 0
    end = max(end for _, end in _periods(model))
    if test_only and (~seen).sum() < _MIN_INTERVALS:
        raise StreetnoseError(
            "these data lie in the model's training period, so they are no test and get no "
            "report; "
            f"give data from after {end}, or train with --until"
        )
    fate = "are left out" if test_only else f"flatter it; --from {end} leaves them out"
    log.warning(
        "%d of the %d intervals lie in the model's training period, and %s",
        seen.sum(),
        len(seen),
        fate,
    )
    return int(seen.sum()) * test_only
