"""Nodes' histories, in the shapes that other commands and programs read."""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import SATURATED_FIELD
from streetnose.protocol.model import Model
from streetnose.trainer.data.align import Grid, Window
from streetnose.trainer.data.stream import Stream
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.fleet.layout import Slot, channels_of, is_usable, slots_of
from streetnose.trainer.models import ModelSource, as_model, models_for
from streetnose.trainer.prediction import predict_stream
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.history import nodes_in, numbers, readings_of

log = logging.getLogger(__name__)

_RUN_UP = pd.Timedelta(days=4)  # after which the weather memory has forgotten its start
_HOURS = Grid(3600.0, 0.0)


def pull(
    store: str | Path | None = None,
    nodes: str | Sequence[str] | None = None,
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    timezone: str | None = None,
    published: bool = False,
    hourly: bool = False,
    model: ModelSource | None = None,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each node's name and its table by UTC time: by default its raw channels."""
    if published and (hourly or model is not None):
        raise StreetnoseError(
            "--published gives the readings as they came, so no --hourly or --model"
        )
    window = Window.between(since, until, TimeOptions(timezone))
    lead = _RUN_UP if model is not None else pd.Timedelta(hours=1)
    wider = Window(window.start and window.start - lead, window.end)
    with Store(store) as opened:
        chosen, is_empty = nodes_in(opened, nodes), True
        models = _models(model, chosen)
        for node in chosen:
            parts = readings_of(opened, node, wider)
            parts = parts if published else _on_time(node, parts)
            if not parts:
                table = pd.DataFrame()
            elif published:
                table = window.rows(_joined(parts))
            else:
                table = _shaped(node, parts, models.get(node), hourly)
                table = window.rows(table, _HOURS.seconds) if hourly else window.rows(table)
            if len(table):
                is_empty = False
                yield node, table
            else:
                log.warning(
                    "%s has no %s in that period", node, "whole hour" if hourly else "reading"
                )
    if is_empty:
        raise StreetnoseError("there is nothing to pull")


def _models(model: ModelSource | None, nodes: list[str]) -> dict[str, Model]:
    if model is None:
        return {}
    if isinstance(model, Model) or not Path(model).is_dir():
        models = dict.fromkeys(nodes, as_model(model))
    else:
        files = models_for(Path(model), nodes, "; see --node")
        models = {own: as_model(files[own]) for own in nodes}
    if any(own.instants for own in models.values()):
        raise StreetnoseError(
            "a reading keeps no curves, so a model for sniffs cannot recompute it"
        )
    return models


def _on_time(node: str, parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
    if doubtful := sum((~own["clock_synced"]).sum() for own in parts):
        log.warning(
            "%s: left out %d readings whose time may be wrong; --published has them", node, doubtful
        )
    return [own[own["clock_synced"]] for own in parts if own["clock_synced"].any()]


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts).sort_index(kind="stable")


def _shaped(
    node: str, parts: list[pd.DataFrame], model: Model | None, hourly: bool
) -> pd.DataFrame:
    table = _joined(parts)
    layouts = [list(own.columns) for own in parts]
    channels = numbers(table[list(dict.fromkeys(n for own in layouts for n in channels_of(own)))])
    saturated = table.get(SATURATED_FIELD, pd.Series("", table.index)).fillna("").astype("str")
    stream = Stream(node, channels, True, saturated)
    if model is not None:
        table = predict_stream(model, stream)
        slots = [Slot(model.slot, model.value_name, "uncertainty", "quality", "", None)]
    else:
        slots = list(dict.fromkeys(slot for own in layouts for slot in slots_of(own)))
    if hourly:
        return _hourly(table, slots, channels.mask(stream.saturated_cells(channels.columns)))
    return table if model is not None else channels.assign(**{SATURATED_FIELD: saturated})


def _hourly(table: pd.DataFrame, slots: list[Slot], channels: pd.DataFrame) -> pd.DataFrame:
    """A gas has its bare name, as in openair, and its unit beside it."""

    def means(numbers: pd.DataFrame) -> pd.DataFrame:
        return _HOURS.means(numbers.groupby(level=0).mean())

    gases: dict[str, pd.DataFrame] = {}
    for slot in (own for own in slots if not own.confidence):
        is_good = table[slot.quality].map(is_usable).astype(bool)
        own = means(numbers(table.loc[is_good, [slot.value, slot.uncertainty]]))
        own = own.set_axis([slot.target, f"{slot.target}_uncertainty"], axis=1)
        own[f"{slot.target}_unit"] = slot.unit
        before = gases.get(slot.target)  # under a model with another unit
        gases[slot.target] = own if before is None else before.combine_first(own)[own.columns]
    taken = {"date", "site", *(name for own in gases.values() for name in own.columns)}
    raw = (means(channels[[own]]).add_prefix("raw_" * (own in taken)) for own in channels.columns)
    columns = [*gases.values(), *raw]
    if not columns:
        return table.iloc[:0]
    hours = pd.concat(columns, axis=1, sort=True)
    return hours.loc[:, ~hours.columns.duplicated()]
