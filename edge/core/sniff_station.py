"""From one sniff to the reading that is published."""

from streetnose.edge.core.resampling import last_place, resampled, same_phases
from streetnose.edge.core.stages import NAN
from streetnose.edge.core.station import BaseStation, Question
from streetnose.protocol.errors import StreetnoseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.core.cycle import Sniff
    from streetnose.edge.core.predictor import Predictor
    from streetnose.edge.interfaces import Clock
    from streetnose.protocol.messages import Reading
    from streetnose.protocol.model import Model

# A cycle beside the model's length, which may itself be up to a twelfth short of its sniffs'.
_SHORTEST, _LONGEST = 0.9, 1.2


class SniffStation(BaseStation):
    """For a cycle of these phases, by name and seconds, with a sample every `step` seconds."""

    def __init__(
        self,
        node: str,
        channels: list[str],
        predictors: "list[Predictor]",
        phases: list[tuple[str, float]],
        step: float,
    ) -> None:
        self._phases, self._step = phases, step
        self._count = round(sum(seconds for _, seconds in phases) / step)
        super().__init__(node, channels, predictors)

    def reading(self, sniff: "Sniff", clock: "Clock") -> "Reading":
        def row(model: "Model") -> list[float]:
            last, instants = self._last_place(model), model.instants or 1
            return [
                x for name in model.channels for x in resampled(sniff.curves[name], last, instants)
            ]

        answers = self._ask(Question(row, 0.0, sniff.saturated))
        known = [[x for x in sniff.curves[name] if x == x] for name in self.channels]
        means = [sum(values) / len(values) if values else NAN for values in known]
        return self._reading(sniff.start, clock, answers, 0, sniff.saturated, means)

    def _check(self, model: "Model") -> None:
        super()._check(model)
        self._last_place(model)
        # A model that was recorded with other phases would read the wrong part of each curve.
        trained = model.header["origin"].get("phases", [])
        if not same_phases(self._phases, trained):
            raise StreetnoseError(
                f"the model for {model.slot} was trained on other phases than this cycle's: "
                + ", ".join(f"{name} {seconds:g} s" for name, seconds in trained)
            )

    def _last_place(self, model: "Model") -> float:
        instants, count, step = model.instants or 1, self._count, self._step
        if instants == 1:
            raise StreetnoseError(
                f"the model for {model.slot} was not trained on curves, "
                + "so it cannot take a sniff cycle"
            )
        last = last_place(count, (count - 1) * step, instants, model.period)
        if last is None or not _SHORTEST <= (last + 1) / instants <= _LONGEST:
            length = f"{instants * model.period:g} s" if model.period else f"{instants} samples"
            raise StreetnoseError(
                f"the model for {model.slot} takes sniffs of {length}, "
                + f"but the cycle has {count} samples in {count * step:g} s"
            )
        return last
