"""What a node's page draws."""

from typing import NamedTuple

import pandas as pd

from streetnose.trainer.data import names
from streetnose.trainer.data.align import Window
from streetnose.trainer.data.stream import unix_seconds
from streetnose.trainer.fleet.layout import Slot, channels_of, slots_of
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.history import are_usable, histories, numbers
from streetnose.trainer.store.hours import hours_of

SPANS = {"day": 86400, "week": 7 * 86400, "month": 30 * 86400, "year": 365 * 86400}

_MAX_POINTS, _MAX_CHANNELS = 3000, 16


class Series(NamedTuple):
    """`points` are by Unix time, with `value`, `uncertainty`, `quality` and `model`."""

    name: str
    unit: str
    detail: str
    points: pd.DataFrame


def node_series(store: Store, node: str, since: float, until: float) -> list[Series]:
    if until - since > SPANS["day"] + 1:
        hours = hours_of(store, node, int(since // 3600 + 1) * 3600, int(until))
        if series := _from_hours(hours):
            return series
        since = max(since, until - SPANS["month"])  # raw channels have no hourly sums
    window = Window(*(pd.Timestamp(own, unit="s", tz="UTC") for own in (since, until + 1)))
    ((_, table, layouts, *_),) = histories(store, [node], window, pick=list)
    if not layouts:
        return []
    table = table.iloc[:: len(table) // _MAX_POINTS + 1]
    table = table.set_axis(unix_seconds(table.index))
    slots = dict.fromkeys(slot for own in layouts for slot in slots_of(own))
    series = [_of_slot(table, slot) for slot in slots] or [
        _of_channel(table, name) for name in channels_of(layouts[-1])[:_MAX_CHANNELS]
    ]
    return [own for own in series if len(own.points)]


def _of_slot(table: pd.DataFrame, slot: Slot) -> Series:
    own = table[table[slot.quality].notna()]
    points = numbers(own[[slot.confidence or slot.value, slot.uncertainty]])
    points = points.set_axis(["value", "uncertainty"], axis=1).assign(
        quality=own[slot.quality].astype("str"), model=own[slot.model].astype("str")
    )
    points["value"] = points["value"].where(are_usable(points["quality"]))
    if slot.confidence:
        return Series(
            slot.target, "", "the confidence of each answer", points.assign(uncertainty=0)
        )
    return Series(slot.target, slot.unit, "each reading", points)


def _of_channel(table: pd.DataFrame, name: str) -> Series:
    points = numbers(table[[name]]).set_axis(["value"], axis=1)
    quality = table.get("raw_quality", pd.Series("ok", table.index)).astype("str")
    return Series(name, "", "raw", points.assign(uncertainty=0, quality=quality, model=""))


def _from_hours(hours: pd.DataFrame) -> list[Series]:
    series = []
    for name, own in hours[hours["name"] != ""].groupby("name"):
        sums = own.groupby("hour").sum(numeric_only=True)
        usable = sums["usable"].where(sums["usable"] > 0)
        points = pd.DataFrame(
            {
                "value": sums["value_sum"] / usable,
                "uncertainty": sums["uncertainty_sum"] / usable,
                "quality": (2 * sums["ok"] > sums["readings"]).map(
                    {True: "ok", False: "mostly flagged"}
                ),
                "model": own.sort_values("readings").groupby("hour")["model"].last(),
            }
        )
        unit = names.unit_of(str(name)) or ""
        gas = str(name).removesuffix(f"_{unit or 'value'}")
        series.append(Series(gas, unit, "hourly means", points))
    return series
