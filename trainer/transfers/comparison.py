"""The paper's methods of transfer, and the others that ours is compared with."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from streetnose.edge.core.engine import Chain
from streetnose.edge.linux import numpy_ops
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.methods.folds import DEFAULT_FOLDS, Indices, dealt_blocks, rmse, time_blocks
from streetnose.trainer.methods.lowering import run_stages
from streetnose.trainer.methods.odours.catalogue import Sizes
from streetnose.trainer.methods.odours.recipes import recipe
from streetnose.trainer.methods.transfer import standardization
from streetnose.trainer.methods.transfer.head import Head
from streetnose.trainer.methods.transfer.margins import Margins
from streetnose.trainer.training.concentration_fit import sniff_regressor
from streetnose.trainer.training.stream_training import stream_regressor
from streetnose.trainer.transfers.carried import Carried
from streetnose.trainer.transfers.choosing import stand_in
from streetnose.trainer.transfers.pairs import Pairs

if TYPE_CHECKING:
    from streetnose.protocol.model import Stage

# The stages that follow the master's features, and the head.
Refit = tuple[list["Stage"], Head]

_FEWEST = {"pds": 2, "sst": 2, "osc": 2}
_SHARPNESS = 5.0  # a refitted classifier is not validated for its confidence


class Comparison:
    """`default` is what our own method made of the same samples. It has the unit's ranges."""

    def __init__(
        self, model: Model, pairs: Pairs, default: Carried, library: Floats | None
    ) -> None:
        """`library` is the features of all the master's data."""
        self._model, self._pairs, self._default, self._library = model, pairs, default, library
        self._head = Head.of(model.chains["prediction"])
        self._own = pairs.means(pairs.unit.features)
        self._theirs = pairs.means(pairs.master.features) if pairs.master else self._own
        self._y = stand_in(self._head, self._theirs, pairs.known)
        self._instants = self._own.shape[1] // len(model.channels) if model.instants else 1

    def carry(self, method: str) -> Carried:
        if len(self._y) < _FEWEST.get(method, 1):
            raise StreetnoseError(f"--method {method} needs at least {_FEWEST[method]} samples")
        if method in standardization.MAPS:
            return self._standardized(method)
        refit = {"osc": self._osc, "slope-bias": self._slope_bias, "fresh": self._fresh}[method]

        def answers(seen: Indices) -> Floats:
            stages, head = refit(seen)
            return run_stages([*stages, *head.to_stages()], self._own)[:, 0]

        stages, head = refit(np.arange(len(self._y)))
        shift = run_stages(stages, self._own).mean(axis=0) - self._master_level()
        features = [*self._model.chains["features"], *stages]
        return self._finished(features, head, self._held_out(answers, self._y, method), shift)

    def _master_level(self) -> Floats:
        """The samples' mean features as the master would have had them."""
        stages = self._default.features[len(self._model.chains["features"]) :]
        return np.asarray(run_stages(stages, self._own).mean(axis=0))

    def _standardized(self, method: str) -> Carried:
        """A log's map comes before its features, and a sniff's after them."""
        pairs, features = self._pairs, self._model.chains["features"]
        assert pairs.master
        own, theirs = self._own, self._theirs
        before, after = features, list["Stage"]()
        if not self._model.instants:
            own, theirs = pairs.means(pairs.unit.inputs), pairs.means(pairs.master.inputs)
            before, after = features[:1], features
        rest = Chain(numpy_ops, [*after, *self._head.to_stages()], own.shape[1])
        seconds = self._model.header["validation"].get("interval", 0)
        elapsed = np.diff(pairs.positions, prepend=pairs.positions[0])[:, None] * seconds

        def predict(rows: Floats) -> Floats:
            return np.asarray(rest.step(rows, elapsed, np.zeros((1, rest.state_size)))[0][:, 0])

        def fit(seen: Indices) -> list["Stage"]:
            return standardization.MAPS[method](own[seen], theirs[seen])

        error = self._held_out(
            lambda seen: predict(run_stages(fit(seen), own)), predict(theirs), method
        )
        return self._finished([*before, *fit(np.arange(len(own))), *after], self._head, error)

    def _slope_bias(self, seen: Indices) -> Refit:
        if self._model.classes:
            raise StreetnoseError("--method slope-bias corrects a number, and this is a classifier")
        outputs, y = self._head.scores(self._own[seen])[:, 0], self._y[seen]
        varies = np.ptp(outputs) > 1e-9 * self._model.header["target"]["spread"]
        slope = np.polyfit(outputs - outputs.mean(), y, 1)[0] if varies else 1.0
        return [], self._head.times(slope, y.mean() - slope * outputs.mean())

    def _fresh(self, seen: Indices) -> Refit:
        return [], self._trained(self._own[seen], self._y[seen])

    def _osc(self, seen: Indices) -> Refit:
        """Take out what differs between the pairs but says nothing of y, then train again."""
        assert self._library is not None
        both, y = np.vstack([self._theirs[seen], self._own[seen]]), np.tile(self._y[seen], 2)
        classes = self._model.classes
        stages = standardization.orthogonal_correction(
            both, np.eye(len(classes))[y.astype(int)] if classes else y
        )
        X = run_stages(stages, np.vstack([self._library, self._own[seen]]))
        unknown = np.full(len(self._library), np.nan)
        y = np.append(stand_in(self._head, self._library, unknown), self._y[seen])
        return stages, self._trained(X, y)

    def _trained(self, X: Floats, y: Floats) -> Head:
        """A model of the master's kind. For classes, the kind that takes the fewest samples."""
        model, method = self._model, self._model.header["origin"]["method"]
        if len(y) == 1:
            X, y = np.vstack([X, X]), np.tile(y, 2)
        if not model.classes:
            if model.instants:
                estimator = sniff_regressor(method, self._instants)
            else:
                sets = [list(range(model.width)), list(range(X.shape[1]))]
                estimator = stream_regressor(method, sets)
            return Head.of(estimator.fit(X, y).to_stages())
        classifier = recipe("kernel", X.shape[1], self._instants, Sizes()).fitted(X, y)
        head = Head.of(classifier.to_stages(_SHARPNESS))
        # A class that no sample shows keeps its number, and a score that never wins.
        places = np.eye(len(model.classes))[:, np.unique(y).astype(int)]
        return replace(head, weights=places @ head.weights, bias=places @ (head.bias + 1) - 1)

    def _held_out(self, answers: Callable[[Indices], Floats], truth: Floats, method: str) -> float:
        """The error on samples that a fit has not seen. If there are too few, that of a guess."""
        count, classes = len(truth), self._model.classes
        guess = 1 - 1 / len(classes) if classes else self._model.header["target"]["spread"]
        if count <= max(2, _FEWEST.get(method, 1)):
            return float(guess)
        sniffs = self._model.instants
        blocks = dealt_blocks(truth, None) if sniffs else time_blocks(count, DEFAULT_FOLDS)
        found = np.empty(count)
        for fold in range(blocks.max() + 1):
            found[blocks == fold] = answers(np.flatnonzero(blocks != fold))[blocks == fold]
        if classes:
            return float(np.mean(found != truth))
        return rmse(np.where(np.isnan(found - truth), 3 * guess, found - truth))

    def _finished(
        self,
        features: list["Stage"],
        head: Head,
        misfit: float,
        shift: Floats | float = 0.0,
    ) -> Carried:
        """What the samples do not show is taken to cost this method no less than the default."""
        carried = replace(self._default, features=features, head=head, misfit=misfit)
        if self._model.classes:
            return carried
        margins = Margins.of(self._model.chains["uncertainty"]).moved(shift)
        if self._pairs.master and not self._model.instants:
            grain = np.diag(self._pairs.master.grain * margins.scaling.gain)
            margins = margins.smoothed(grain, 0 * grain)
        return replace(carried, margins=margins.widened(carried.added_error))
