"""The default transfer for sniffs."""

import numpy as np

from streetnose.edge.linux.numpy_ops import Floats
from streetnose.protocol.model import Model
from streetnose.trainer.methods.folds import rmse
from streetnose.trainer.methods.transfer.bayes import Belief
from streetnose.trainer.methods.transfer.corrections import bend, relearn, straighten
from streetnose.trainer.methods.transfer.gain_map import GainMap, gain_prior
from streetnose.trainer.methods.transfer.head import Head
from streetnose.trainer.methods.transfer.margins import Margins
from streetnose.trainer.methods.wander import Wander
from streetnose.trainer.transfers.carried import (
    VITAL,
    Carried,
    channel_ranges,
    dead_sensor,
    own_error,
)
from streetnose.trainer.transfers.choosing import stand_in
from streetnose.trainer.transfers.pairs import Pairs

# Beyond these the pairs are hardly of the same air: after the gain map, the share of classes that
# differ and the median difference in spreads of the target; before it, the gains' disparity.
_ODD_CLASSES, _ODD_VALUES, _ODD_GAINS = 0.4, 0.6, 1.0


class SniffDefault:
    """A gain and an offset for each sensor, then a correction of what the model still misses."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._head = Head.of(model.chains["prediction"])
        self._margins = None if model.classes else Margins.of(model.chains["uncertainty"])
        self._wander = Wander.none(len(model.channels))
        if not model.classes:
            curves, scatter = (
                np.array([channel[key] for channel in model.header["channels"]])
                for key in ("response", "wander")
            )
            self._wander = Wander(curves, scatter, model.header["target"]["spread"])
        self.prior = gain_prior(len(model.channels))

    def carry(self, pairs: Pairs, fleet_prior: Belief | None = None) -> Carried:
        model, own = self._model, pairs.unit.features
        ranges = self._ranges(pairs)
        if model.classes and not pairs.master:
            head, wrong = relearn(self._head, own, pairs.known)
            dead = [model.channels[column] for column in pairs.unchanging()]
            if len(dead) == len(model.channels):
                raise dead_sensor(dead[0], pairs.source, "like all the others, it never changes")
            return Carried(model.chains["features"], head, None, ranges, wrong.mean(), dead=dead)

        theirs = pairs.master.features if pairs.master else self._likely_master(pairs.known)
        y = stand_in(self._head, theirs, pairs.known)
        wander = self._wander.shared_by(self._curves(theirs if pairs.master else own), y)
        gains = GainMap.fit(
            self._curves(theirs), self._curves(own), wander, fleet_prior or self.prior
        )
        typical = self._typical(theirs)
        dead = self._dead(gains, typical, pairs.source)
        features = [*model.chains["features"], gains.lasting.to_stage()]
        belief = gains.belief if pairs.master and not dead else None
        if not self._margins:
            mapped = gains.lasting.apply(own)
            head, wrong = relearn(self._head, mapped, y)
            at_odds = np.mean(self._head.scores(mapped).argmax(axis=1) != y) > _ODD_CLASSES
            return Carried(
                features, head, None, ranges, wrong.mean(), 0.0, belief, dead, [], bool(at_odds)
            )

        mapped, noise = gains.measured.apply(own), own_error(model)
        # The master's own answers share the errors in the dose, so they are the closer guide.
        guide = self._head.scores(theirs)[:, 0] if pairs.master else y
        # Both units wander, and their sensors may well do so together.
        day = self._doubt(typical, theirs, 2 * wander**2) * np.sqrt(len(wander))
        spread = model.header["target"]["spread"]
        apart = np.median(abs(self._head.scores(mapped)[:, 0] - guide))
        at_odds = bool(apart > max(_ODD_VALUES * spread, 3 * noise) or gains.disparity > _ODD_GAINS)
        head = straighten(self._head, mapped, guide, spread, noise, day)
        head, misses = bend(head, mapped, y)
        misfit = np.sqrt(max(rmse(misses) ** 2 - noise**2 * bool(len(pairs.labelled)), 0))
        doubt = self._doubt(typical, theirs, gains.belief.variances[:, 0] + wander**2)
        margins = self._margins.widened(np.hypot(misfit, doubt))
        return Carried(features, head, margins, ranges, misfit, doubt, belief, dead, [], at_odds)

    def _curves(self, features: Floats) -> Floats:
        return features.reshape(len(features), len(self._model.channels), -1)

    def _typical(self, samples: Floats) -> Floats:
        """Features from all over the master's training, as far as the model tells."""
        margins = self._margins
        return (
            margins.scaling.restore(margins.probes(self._model.instants or 1))
            if margins
            else samples
        )

    def _likely_master(self, levels: Floats) -> Floats:
        """What the master would have shown at each concentration."""
        typical = self._typical(levels)
        outputs = self._head.scores(typical)[:, 0]
        slopes, offsets = np.polyfit(outputs, typical, 1)
        return np.asarray(offsets + levels[:, None] * slopes)

    def _effects(self, typical: Floats, pivot: Floats, factors: Floats) -> Floats:
        """The RMS change of the scores when each channel in turn is scaled about a pivot."""
        scores, effects = self._head.scores(typical), np.zeros(len(factors))
        for channel in np.flatnonzero(factors != 1):
            moved = self._curves(typical).copy()
            level = self._curves(pivot[None])[0, channel]
            moved[:, channel] = level + (moved[:, channel] - level) * factors[channel]
            effects[channel] = rmse(self._head.scores(moved.reshape(typical.shape)) - scores)
        return effects

    def _dead(self, gains: GainMap, typical: Floats, source: str) -> list[str]:
        names = self._model.channels
        lost = np.where(np.isin(np.arange(len(names)), gains.unrelated), 0.0, 1.0)
        effects = self._effects(typical, typical.mean(axis=0), lost)
        spread = np.sqrt(self._head.scores(typical).var(axis=0).mean())
        if np.linalg.norm(effects) > VITAL * spread or not lost.any():
            raise dead_sensor(names[effects.argmax()], source, "it does not follow the master's")
        return [names[i] for i in gains.unrelated if i in gains.flat or effects[i] > 0.1 * spread]

    def _doubt(self, typical: Floats, samples: Floats, variances: Floats) -> float:
        """The error that the gains' own uncertainty brings, over the training range."""
        curves = self._curves(samples).mean(axis=0)
        pivot = np.broadcast_to(curves[:, :1], curves.shape).ravel()
        factors = np.exp(np.sqrt(variances))
        return float(np.linalg.norm(self._effects(typical, pivot, factors)))

    def _ranges(self, pairs: Pairs) -> Floats:
        ranges = channel_ranges(self._model)
        if not pairs.master:
            return ranges
        theirs, own = (self._curves(side.inputs) for side in (pairs.master, pairs.unit))
        their_spread, own_spread = theirs.std(axis=(0, 2)), own.std(axis=(0, 2))
        stretch = np.divide(
            own_spread, their_spread, out=np.ones(len(ranges.T)), where=their_spread > 0
        )
        return np.asarray(own.mean(axis=(0, 2)) + (ranges - theirs.mean(axis=(0, 2))) * stretch)
