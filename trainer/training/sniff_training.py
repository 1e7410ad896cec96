"""Train a concentration model or a classifier on a set of sniffs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import ENVELOPE
from streetnose.protocol.model import MAX_WIDTH, Model
from streetnose.trainer.assessment.seen import fingerprints
from streetnose.trainer.choices import check_choice
from streetnose.trainer.data import names
from streetnose.trainer.data.sniff_sets import Data, read_sniffs
from streetnose.trainer.data.sniffs import FOLDER_LABEL, Cycle, Sniffs, as_words, class_numbers
from streetnose.trainer.data.stream import find_channels
from streetnose.trainer.methods.folds import dealt_blocks
from streetnose.trainer.methods.odours import catalogue
from streetnose.trainer.training import concentration_fit
from streetnose.trainer.training.odour_fit import fit_odours
from streetnose.trainer.training.sealing import VERSION, Training, describe_target, sealed
from streetnose.trainer.training.sniff_features import pool_window, usable_channels
from streetnose.trainer.training.sniff_fit import Lesson
from streetnose.trainer.training.sniff_groups import evident_group, group_numbers

log = logging.getLogger(__name__)

MIN_SNIFFS = 4
MAX_CLASSES = 200

_COLUMNS = ("file", "uncertainty", "quality", "confidence")
_PROJECTIONS = ("lda", "ff", "cc-pca", "cc-cpca")


@dataclass(frozen=True)
class SniffOptions:
    channels: Sequence[str] | None
    method: str | None
    group: str | None
    baseline: str | None
    as_classes: bool
    sizes: dict[str, int | None]  # window, shift, count and dimension


def train_on_sniffs(data: Data, target: str, unit: str | None, options: SniffOptions) -> Training:
    group, given = options.group, options.channels
    sniffs = read_sniffs(data, lambda name: _is_channel(name, given, [target, group or target]))
    labels = sniffs.label(target)
    is_text = options.as_classes or labels.dtype.kind not in "iuf"
    method = _method(options, is_text, str(labels.name))
    instants, period = sniffs.usual_shape()
    instants -= 0 if method == "svr" else instants % pool_window(instants)
    cycle = sniffs.usual_cycle() if period else ()
    chosen, curves = _curves(sniffs, given, (instants, period, cycle), is_text)

    whole = labels.notna().to_numpy() & ~np.isnan(curves).any(axis=(1, 2))
    if instants > 1 and is_text:
        whole &= np.ptp(curves, axis=2).any(axis=1)
    if not whole.all():
        log.warning(
            "left out %d sniffs that lack a label or a channel, such as %s",
            *((~whole).sum(), labels.index[~whole][0]),
        )
    labels, curves = labels[whole], curves[whole]
    classes, y = _targets(labels, is_text)
    if group is None and classes:
        group = evident_group(sniffs.labels[whole].drop(columns=labels.name), y)
    blocks = dealt_blocks(y, group_numbers(sniffs[whole], group, classes, y) if group else None)
    lesson = Lesson(curves, y, blocks, period, list(cycle))

    column = target if labels.name == FOLDER_LABEL else str(labels.name)
    if classes:
        fit = fit_odours(lesson, method, options.baseline, catalogue.Sizes(**options.sizes))
        described = describe_target(column, None, "label")
        described["classes"] = classes
        if described["name"] in (*ENVELOPE, *_COLUMNS):  # a class goes by the target's bare name
            described["name"] += "_class"
    else:
        fit = concentration_fit.fit_concentration(lesson, method, options.baseline)
        described = describe_target(column, unit, "concentration")
    header = {
        "target": described | fit.target,
        "channels": [
            {
                "name": name,
                "unit": names.unit_of(name),
                "gas": not names.is_weather(name),
                "low": curves[:, number].min(),
                "high": curves[:, number].max(),
                **fit.channels[number],
            }
            for number, name in enumerate(chosen)
        ],
        "period": period,
        "instants": instants,
        "validation": {"sniffs": len(y), "group": group, **fit.validation},
        "origin": {
            "streetnose": VERSION,
            "method": method,
            "baseline": fit.baseline,
            "sniffs": sniffs.name,
            "phases": lesson.phases,
            "seen": fingerprints(curves.reshape(len(y), -1)),
            **fit.origin,
        },
        **fit.header,
    }
    model = sealed(Model(header, fit.chains, ""), curves.reshape(len(y), -1))
    X = pd.DataFrame(fit.X, labels.index)
    return Training(model, fit.fit_estimator, X, labels, lesson.blocks)


def _method(options: SniffOptions, is_text: bool, column: str) -> str:
    kinds: list[Sequence[str]] = [concentration_fit.METHODS, catalogue.METHODS]
    own, others = kinds[::-1] if is_text else kinds
    method = options.method or own[0]
    if method in others and method not in own:
        raise StreetnoseError(
            f"--method {method} predicts a number, but {column!r} is a class"
            if is_text
            else f"--method {method} names a class, but {column!r} is a number; see --classes"
        )
    check_choice("method", method, own)
    for name, size in options.sizes.items():
        takes = method == "cvs" or (name == "dimension" and method in _PROJECTIONS)
        if size is not None and (size < 1 or not takes):
            fault = "is at least 1" if takes else f"does not apply to --method {method}"
            raise StreetnoseError(f"--{name} {fault}")
    return method


def _is_channel(name: str, given: Sequence[str] | None, labels: list[str]) -> bool:
    if any(
        names.find(label, [name]) or names.quantity(label) == names.quantity(name)
        for label in labels
    ):
        return False
    if given:
        return names.find(name, given) is not None
    return not (names.is_reference(name) or names.is_label(name))


def _curves(
    sniffs: Sniffs, given: Sequence[str] | None, shape: tuple[int, float, Cycle], is_text: bool
) -> tuple[list[str], Floats]:
    """The channels, and their curves in shape (n_sniffs, n_channels, n_instants)."""
    instants = shape[0]
    chosen = list(
        dict.fromkeys(
            find_channels(given, sniffs.channels, sniffs.name) if given else sniffs.channels
        )
    )
    if len(chosen) * instants > MAX_WIDTH:
        raise StreetnoseError(
            f"a sniff has {len(chosen) * instants} values, and the limit is {MAX_WIDTH}"
        )
    curves = sniffs.rows(chosen, *shape).reshape(len(sniffs), len(chosen), instants)
    kept = usable_channels(curves, chosen, sniffs.labels.index, is_text, bool(given))
    if not kept:
        raise StreetnoseError(f"{sniffs.name} has no column that can serve as a channel")
    chosen = [chosen[number] for number in kept]
    log.info("channels: %s", ", ".join(chosen))
    return chosen, curves[:, kept]


def _targets(labels: pd.Series, is_text: bool) -> tuple[list[str], Floats]:
    """The classes, each in its first spelling, and the values or the classes' numbers."""
    if len(labels) < MIN_SNIFFS:
        raise StreetnoseError(
            f"too few sniffs to train on: {len(labels)}, and at least {MIN_SNIFFS} are needed"
        )
    words = as_words(labels)
    classes = sorted(words[~words.str.casefold().duplicated()])
    if len(classes) < 2:
        raise StreetnoseError(
            f"{labels.name!r} is {classes[0]} throughout, so nothing can be learnt"
        )
    if not is_text:
        return [], labels.to_numpy(dtype=np.float64)
    if len(classes) > min(MAX_CLASSES, len(labels) - 1):
        raise StreetnoseError(
            f"{labels.name!r} has {len(classes)} classes in {len(labels)} sniffs; "
            f"classes must repeat, and the limit is {MAX_CLASSES}"
        )
    numbers = class_numbers(labels, classes)
    for number in np.flatnonzero(np.bincount(numbers.astype(int)) == 1):
        log.warning("the class %r has one sniff only; is it misspelt?", classes[number])
    return classes, numbers
