"""Pair a unit's sniffs with the master's by their labels, or take them alone with theirs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.assessment.truth import true_labels
from streetnose.trainer.data import names
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.data.sniffs import Sniffs, as_words
from streetnose.trainer.methods.folds import Indices, at_most
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.prediction import sniff_rows, sniffs_for
from streetnose.trainer.transfers.choosing import choose
from streetnose.trainer.transfers.pairs import MAX_SAMPLES, Pairs, Request, Side

_NAMES_THE_GAS = ("gas", "analyte", "odour", "odor", "substance", "compound", "vapour", "vapor")


@dataclass(frozen=True)
class Batch:
    """The sniffs of a set that a model can use."""

    sniffs: Sniffs
    inputs: Floats
    features: Floats
    known: Floats

    @classmethod
    def of(cls, model: Model, data: Data, target: str | None) -> Self:
        sniffs = sniffs_for(model, data)
        inputs = sniff_rows(model, sniffs)
        features = run_stages(model.chains["features"], inputs)
        whole = ~np.isnan(features).any(axis=1)
        if not whole.any():
            curves = inputs.reshape(len(inputs), len(model.channels), -1)
            dead = [
                n
                for n, own in zip(model.channels, curves.swapaxes(0, 1), strict=True)
                if not (own > 0).any()
            ]
            raise StreetnoseError(
                f"no sniff in {sniffs.name} has usable values in all the model's channels"
                + (f"; {dead[0]!r} looks dead" if 0 < len(dead) < len(model.channels) else "")
            )
        known = np.full(len(sniffs), np.nan)
        if sniffs.find_label(target or model.header["target"]["column"]):
            known = true_labels(model, sniffs, target)
        if model.classes and (known < 0).any():
            strange = sniffs.label(target or model.header["target"]["column"])[known < 0].iloc[0]
            raise StreetnoseError(
                f"{sniffs.name} has the class {str(strange)!r}, which the model does not know; "
                f"its classes are: {', '.join(model.classes)}"
            )
        return cls(sniffs[whole], inputs[whole], features[whole], known[whole])

    def side(self, rows: Indices) -> Side:
        return Side(self.inputs[rows], self.features[rows], np.zeros(self.features.shape[1]))


class SniffPairer:
    """Reads the master's sniffs once, for any number of units."""

    def __init__(self, model: Model, master: Data | None, request: Request) -> None:
        self._model, self._request = model, request
        self._master = None if master is None else Batch.of(model, master, request.target)

    def select(self) -> pd.DataFrame:
        """The labels of the master's sniffs to measure again, by file."""
        assert self._master
        everything = np.arange(len(self._master.known))
        return self._master.sniffs.labels.iloc[self._choose(self._master, everything, "sniffs")]

    def master_features(self) -> Floats | None:
        return self._master.features if self._master else None

    def pair(self, data: Data) -> Pairs:
        unit, master, target = (
            Batch.of(self._model, data, self._request.target),
            self._master,
            self._request.target,
        )
        if target and not (master and master.sniffs.find_label(target)):
            unit.sniffs.label(target)
        notes = []
        if master:
            keys, passed_over = self._keys(master.sniffs, unit.sniffs)
            theirs, own = _matches(master.sniffs, unit.sniffs, keys)
            notes.append(
                f"paired by {', '.join(name for name, _ in keys)}"
                + "".join(f"; not by {name}" for name in passed_over)
            )
            chosen = self._choose(master, theirs, "pairs of sniffs")
            theirs, own = theirs[chosen], own[chosen]
            known = np.where(np.isnan(unit.known[own]), master.known[theirs], unit.known[own])
        else:
            own = np.flatnonzero(~np.isnan(unit.known))
            if not len(own):
                raise StreetnoseError(f"no sniff in {unit.sniffs.name} has a value for {target!r}")
            own = own[self._choose(unit, own, "labelled sniffs")]
            known = unit.known[own]
        curves = unit.inputs[own].reshape(len(own), len(self._model.channels), -1)
        return Pairs(
            unit.sniffs.name,
            list(unit.sniffs.labels.index[own]),
            np.arange(len(own)),
            np.arange(len(own), dtype=np.float64),
            unit.side(own),
            master.side(theirs) if master else None,
            known,
            np.array([curves.min(axis=(0, 2)), curves.max(axis=(0, 2))]),
            notes,
        )

    def _choose(self, batch: Batch, rows: Indices, what: str) -> Indices:
        """Places among the rows."""
        request = self._request
        request.check_enough(len(rows), what)
        if request.samples is None:
            return at_most(len(rows), MAX_SAMPLES)
        features, known = batch.features[rows], batch.known[rows]
        return choose(self._model, features, known, request.samples, request.selector)

    def _keys(self, master: Sniffs, unit: Sniffs) -> tuple[list[tuple[str, str]], list[str]]:
        """The labels that a pair agrees in, as each set spells them, and those that it cannot."""
        if self._request.pair_by:
            return [
                (str(master.label(name).name), str(unit.label(name).name))
                for name in self._request.pair_by
            ], []
        target = self._request.target or self._model.header["target"]["column"]
        keys, passed_over = [(master.find_label(target), unit.find_label(target))], []
        for name in master.labels.columns:
            if not (own := names.find(name, unit.labels.columns)):
                continue
            theirs, ours = _words(master, name).dropna(), _words(unit, own).dropna()
            # A label with no value in common, such as the unit's name, tells the two sets apart.
            if theirs.isin(ours).any() or names.simplified(name) in _NAMES_THE_GAS:
                keys.append((name, own))
            elif len(theirs) and len(ours):
                passed_over.append(f"{name} ({theirs.iloc[0]} against {ours.iloc[0]})")
        found = [
            (theirs, own)
            for theirs, own in dict.fromkeys(keys)
            if theirs
            and own
            and master.labels[theirs].notna().any()
            and unit.labels[own].notna().any()
        ]
        if not found:
            raise StreetnoseError(
                f"{master.name} and {unit.name} share no label to pair their sniffs by; "
                "give both a column, such as `sample`, that is equal where the air was the same"
            )
        return found, passed_over


def _words(sniffs: Sniffs, name: str) -> pd.Series:
    return as_words(sniffs.labels[name]).str.casefold().reset_index(drop=True)


def _matches(master: Sniffs, unit: Sniffs, keys: list[tuple[str, str]]) -> tuple[Indices, Indices]:
    """The rows of each pair. Among sniffs with equal labels, the first pairs with the first."""
    tables = []
    for sniffs, columns in zip((master, unit), zip(*keys, strict=True), strict=True):
        table = pd.DataFrame(dict(enumerate(_words(sniffs, name) for name in columns)))
        table = table.dropna(how="all").fillna("")
        tables.append(table.assign(turn=table.groupby(list(table)).cumcount(), row=table.index))
    matched = tables[0].merge(tables[1], on=[*range(len(keys)), "turn"])
    if matched.empty:
        raise StreetnoseError(
            f"no overlap: no sniff in {unit.name} has the same "
            f"{' and '.join(name for name, _ in keys)} as one in {master.name}; "
            "--pair-by names the labels that must agree"
        )
    return matched["row_x"].to_numpy(), matched["row_y"].to_numpy()
