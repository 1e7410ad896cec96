"""Tell a lab which of the master's samples to measure again on another unit."""

from datetime import datetime

import pandas as pd

from streetnose.protocol.model import Model
from streetnose.trainer.choices import check_choice, refuse_options
from streetnose.trainer.data.align import Window
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.models import ModelSource, with_stages
from streetnose.trainer.progress import step
from streetnose.trainer.transfers.choosing import SELECTORS
from streetnose.trainer.transfers.pairs import Request
from streetnose.trainer.transfers.sniff_pairs import SniffPairer
from streetnose.trainer.transfers.stream_pairs import StreamPairer


@step("choosing samples")
def select(
    model: ModelSource,
    data: Data,
    samples: int,
    *,
    selector: str = "medoids",
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """The samples in the order chosen: sniffs by file with their labels, or intervals by start."""
    times, selector = (
        ReadOptions(timezone, date_order),
        check_choice("selector", selector, SELECTORS),
    )
    request = Request(samples, selector, window=Window.between(since, until, times), times=times)
    return pairer_for(with_stages(model), data, request).select()


def pairer_for(model: Model, master: Data | None, request: Request) -> SniffPairer | StreamPairer:
    if not model.instants:
        refuse_options({"pair-by": request.pair_by or None}, "a log")
        return StreamPairer(model, master, request)
    window = request.window
    refuse_options(
        {"reference": request.reference, "from": window.start, "until": window.end}, "sniffs"
    )
    return SniffPairer(model, master, request)
