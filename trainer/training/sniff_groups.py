"""The groups of sniffs that validation keeps together, such as a bottle, a day or a unit."""

import logging

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data import names
from streetnose.trainer.data.sniffs import FOLDER_LABEL, Sniffs, as_words
from streetnose.trainer.methods.folds import Indices

log = logging.getLogger(__name__)

_GROUPS = ("group", "bottle", "unit", "device", "board", "day", "batch", "session")


def evident_group(labels: pd.DataFrame, numbers: Floats) -> str | None:
    """The first label that is named like a group, if every class is in two or more of them."""
    for name in labels.columns:
        if names.simplified(name) in _GROUPS and labels[name].groupby(numbers).nunique().min() > 1:
            log.info("validation keeps each %s together; --group names another label", name)
            return name
    return None


def group_numbers(sniffs: Sniffs, group: str, classes: list[str], y: Floats) -> Indices:
    labels = sniffs.label(group)
    if labels.name == FOLDER_LABEL != group:
        raise StreetnoseError(
            f"the folders name the target only, so --group {group} needs an index.csv with "
            "columns for the file, the target and the group"
        )
    groups = pd.factorize(as_words(labels).str.casefold())[0]
    if len(set(groups)) < 2:
        raise StreetnoseError(f"--group {labels.name} has one value, so nothing can be held out")
    if not classes:
        return groups
    alone = (pd.Series(groups).groupby(y).transform("nunique") == 1).to_numpy()
    if alone.all():
        raise StreetnoseError(
            f"each class is in one {labels.name} only, so holding one out leaves nothing to learn "
            "it from; record more, or train without --group"
        )
    if alone.any():
        log.warning(
            "in one %s only, so validated within it, which flatters them: %s",
            *(labels.name, ", ".join(classes[int(number)] for number in np.unique(y[alone]))),
        )
    return np.where(alone, len(groups) + np.arange(len(groups)), groups)
