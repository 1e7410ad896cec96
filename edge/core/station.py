"""From one period's samples, or one sniff, to the reading that is published."""

from streetnose.edge.core.quality import SATURATED, describe_quality
from streetnose.edge.core.resampling import last_place, resampled
from streetnose.edge.core.stages import NAN
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import ReadingWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.core.cycle import Sniff
    from streetnose.edge.core.predictor import Predictor
    from streetnose.edge.core.sampler import Period
    from streetnose.edge.interfaces import Clock
    from streetnose.protocol.model import Model

# A cycle beside the model's length, which may itself be up to a twelfth short of its sniffs'.
_SHORTEST, _LONGEST = 0.9, 1.2


class Station:
    """`channels` may hold more than the model uses."""

    def __init__(self, node: str, outbox: str, channels: list[str], predictor: "Predictor") -> None:
        if predictor.model.instants:
            raise StreetnoseError(
                "this model was trained on sniffs; add a [sniff] table to the configuration"
            )
        _check_channels(predictor.model, channels)
        self._channels = channels
        self._predictor = predictor
        self._writer = ReadingWriter(node, outbox, channels, [predictor.model])
        self._last_start: float | None = None

    def reading(self, period: "Period", clock: "Clock") -> str:
        elapsed = 0.0 if self._last_start is None else period.start - self._last_start
        self._last_start = period.start
        row = period.means(self._predictor.model.channels)
        return self._writer.encode(
            clock.utc(period.start),
            clock.is_synced(),
            [_predict(self._predictor, row, elapsed, period.saturated)],
            period.means(self._channels),
        )


class SniffStation:
    """For sniffs of `count` samples, one every `step` seconds."""

    def __init__(
        self,
        node: str,
        outbox: str,
        channels: list[str],
        predictors: "list[Predictor]",
        count: int,
        step: float,
    ) -> None:
        self._channels, self._predictors = channels, predictors
        self._last_places = []
        for predictor in predictors:
            _check_channels(predictor.model, channels)
            self._last_places.append(_fit(predictor.model, count, step))
        self._writer = ReadingWriter(node, outbox, channels, [own.model for own in predictors])

    def reading(self, sniff: "Sniff", clock: "Clock") -> str:
        answers = []
        for predictor, last in zip(self._predictors, self._last_places):
            row: list[float] = []
            for name in predictor.model.channels:
                row += resampled(sniff.curves[name], last, predictor.model.instants or 1)
            answers.append(_predict(predictor, row, 0.0, sniff.saturated))
        known = [[x for x in sniff.curves[name] if x == x] for name in self._channels]
        means = [sum(values) / len(values) if values else NAN for values in known]
        return self._writer.encode(clock.utc(sniff.start), clock.is_synced(), answers, means)


def _check_channels(model: "Model", channels: list[str]) -> None:
    lacking = [name for name in model.channels if name not in channels]
    if lacking:
        raise StreetnoseError(
            "the model needs channels that this node lacks: "
            + ", ".join(lacking)
            + ". The node has: "
            + ", ".join(channels)
        )


def _fit(model: "Model", count: int, step: float) -> float:
    instants = model.instants or 1
    if instants == 1:
        raise StreetnoseError(
            f"the model for {model.slot} was not trained on curves, so it cannot take a sniff cycle"
        )
    last = last_place(count, (count - 1) * step, instants, model.period)
    if last is None or not _SHORTEST <= (last + 1) / instants <= _LONGEST:
        length = f"{instants * model.period:g} s" if model.period else f"{instants} samples"
        raise StreetnoseError(
            f"the model for {model.slot} takes sniffs of {length}, "
            + f"but the cycle has {count} samples in {count * step:g} s"
        )
    return last


def _predict(
    predictor: "Predictor", row: list[float], elapsed: float, saturated: set[str]
) -> tuple[float, float, str]:
    value, uncertainty, flags = predictor.run_row(row, elapsed)
    if any(name in saturated for name in predictor.model.channels):
        flags += SATURATED
    return value, uncertainty, describe_quality(int(flags))
