"""Nodes' histories, in the shapes that other commands and programs read."""

import logging
from collections.abc import Generator, Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import SATURATED_FIELD
from streetnose.protocol.model import Model
from streetnose.trainer.data.align import HOURLY, Window
from streetnose.trainer.data.stream import Stream
from streetnose.trainer.data.times import TimeOptions
from streetnose.trainer.fleet.layout import Slot, channels_of, slots_of
from streetnose.trainer.fleet.node_names import Wanted
from streetnose.trainer.models import ModelSource, as_model, models_for
from streetnose.trainer.prediction import predict_stream
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.history import History, are_usable, histories, nodes_in, numbers

log = logging.getLogger(__name__)

_RUN_UP = pd.Timedelta(days=4)  # after which the weather memory's start is lost in rounding


def pull(
    store: str | Path | None = None,
    nodes: Wanted = None,
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    timezone: str | None = None,
    published: bool = False,
    hourly: bool = False,
    model: ModelSource | None = None,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each node's name and its table by UTC time: by default its raw channels."""
    window = Window.between(since, until, TimeOptions(timezone))
    for node, own in groupby(
        sections(store, nodes, window, published, hourly, model), itemgetter(0)
    ):
        yield node, pd.concat(table for _, table in own)


def sections(
    store: str | Path | None,
    nodes: Wanted,
    window: Window,
    published: bool,
    hourly: bool,
    model: ModelSource | None,
) -> Generator[tuple[str, pd.DataFrame], None, None]:
    """As `pull`, but a long history comes as several tables, unless a model must run through it."""
    if published and (hourly or model is not None):
        raise StreetnoseError(
            "--published gives the readings as they came, so no --hourly or --model"
        )
    lead = _RUN_UP if model is not None else pd.Timedelta(hours=1)
    wider = Window(window.start and window.start - lead, window.end)
    pick = None if published else _measured if hourly and model is None else _raw
    with Store(store) as opened:
        chosen, found = nodes_in(opened, nodes), set()
        models = _models(model, chosen)
        for history in histories(opened, chosen, wider, pick, in_sections=model is None):
            node, table = history.node, history.table
            if history.left_out:
                log.warning(
                    "%s: left out %d readings whose time may be wrong; --published has them",
                    *(node, history.left_out),
                )
            if len(table) and not published:
                table = _shaped(history, models.get(node), hourly)
            if len(table) and len(table := window.rows(history.own.rows(table), 3600 * hourly)):
                found.add(node)
                yield node, table
            elif history.own.end is None and node not in found:
                log.warning(
                    "%s has no %s in that period", node, "whole hour" if hourly else "reading"
                )
    if not found:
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


def _raw(fields: list[str]) -> list[str]:
    return list(
        dict.fromkeys(channels_of(fields) + [SATURATED_FIELD] * (SATURATED_FIELD in fields))
    )


def _measured(fields: list[str]) -> list[str]:
    predicted = (n for own in slots_of(fields) for n in (own.value, own.uncertainty, own.quality))
    return list(dict.fromkeys([*predicted, *_raw(fields)]))


def _shaped(history: History, model: Model | None, hourly: bool) -> pd.DataFrame:
    node, table, layouts, *_ = history
    channels = numbers(table[list(dict.fromkeys(n for own in layouts for n in channels_of(own)))])
    saturated = table[SATURATED_FIELD] if SATURATED_FIELD in table else pd.Series("", table.index)
    stream = Stream(node, channels, True, saturated.astype("str").fillna(""))
    if model is not None:
        table = predict_stream(model, stream)
        slots = [Slot(model.slot, model.value_name, "uncertainty", "quality", "", None)]
    else:
        slots = list(dict.fromkeys(slot for own in layouts for slot in slots_of(own)))
    if hourly:
        cells = stream.saturated_cells(channels.columns)
        return _hourly(table, slots, channels.mask(cells) if cells.any() else channels)
    return table if model is not None else channels.assign(**{SATURATED_FIELD: stream.saturated})


def _hourly(table: pd.DataFrame, slots: list[Slot], channels: pd.DataFrame) -> pd.DataFrame:
    """A gas has its bare name, as in openair, and its unit beside it."""
    gases: dict[str, pd.DataFrame] = {}
    for slot in (own for own in slots if not own.confidence):
        values = table[[slot.value, slot.uncertainty]][are_usable(table[slot.quality]).to_numpy()]
        own = _means(numbers(values))
        own = own.set_axis([slot.target, f"{slot.target}_uncertainty"], axis=1)
        own[f"{slot.target}_unit"] = slot.unit
        before = gases.get(slot.target)  # under a model with another unit
        gases[slot.target] = own if before is None else before.combine_first(own)[own.columns]
    # Each channel has its own coverage, so only those with the same gaps are averaged together.
    alike: dict[bytes, list[str]] = {}
    for name, gaps in zip(channels.columns, channels.isna().to_numpy().T, strict=True):
        alike.setdefault(np.packbits(gaps).tobytes(), []).append(name)
    columns = list(gases.values())
    if alike:
        raw = pd.concat([_means(channels[own]) for own in alike.values()], axis=1, sort=True)
        taken = {"date", "site", *(name for own in columns for name in own.columns)}
        columns.append(raw[channels.columns].rename(columns={own: f"raw_{own}" for own in taken}))
    if not columns:
        return table.iloc[:0]
    hours = pd.concat(columns, axis=1, sort=True)
    return hours.loc[:, ~hours.columns.duplicated()]


def _means(values: pd.DataFrame) -> pd.DataFrame:
    return HOURLY.means(values if values.index.is_unique else values.groupby(level=0).mean())
