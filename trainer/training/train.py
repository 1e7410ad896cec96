"""Train a model, on a log or on sniffs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from streetnose.protocol.durations import parse_duration
from streetnose.trainer.choices import check_choice, refuse_options
from streetnose.trainer.data import names
from streetnose.trainer.data.align import Window
from streetnose.trainer.data.colocation import Colocation
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.sniff_sets import Data, holds_sniffs
from streetnose.trainer.data.stream import Source, several
from streetnose.trainer.progress import step
from streetnose.trainer.training.sealing import Training


@step("training")
def train(
    data: Data,
    target: str,
    reference: Source | None = None,
    *,
    channels: Sequence[str] | None = None,
    method: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    interval: str | None = None,
    temperature: str | None = None,
    humidity: str | None = None,
    target_unit: str | None = None,
    group: str | None = None,
    baseline: str | None = None,
    classes: bool = False,
    window: int | None = None,
    shift: int | None = None,
    count: int | None = None,
    dimension: int | None = None,
    **reading: Any,
) -> Training:
    """What `streetnose train` does. `data` and `reference` are paths or DataFrames."""
    unit = names.unit_named(target_unit) if target_unit else None
    options = ReadOptions(**reading)
    sizes = {"window": window, "shift": shift, "count": count, "dimension": dimension}
    if reference is None and holds_sniffs(several(data)[0]):
        for_logs = {"from": since, "until": until, "interval": interval, "lag": options.lag}
        refuse_options(for_logs | {"temperature": temperature, "humidity": humidity}, "sniffs")
        from streetnose.trainer.training.sniff_training import SniffOptions, train_on_sniffs

        return train_on_sniffs(
            data, target, unit, SniffOptions(channels, method, group, baseline, classes, sizes)
        )

    from streetnose.trainer.training import stream_training

    refuse_options({"group": group, "baseline": baseline, "classes": classes, **sizes}, "a log")
    method = check_choice("method", method or "blend", stream_training.METHODS)
    span = Window.between(since, until, options)
    seconds = parse_duration(interval) if interval else None
    site = Colocation.read(data, reference, options, target)
    return stream_training.train_on_stream(
        site, target, unit, channels, (temperature, humidity), method, span, seconds
    )
