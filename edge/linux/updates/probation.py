"""Judge a new model, reading by reading, beside the one that it replaced."""

import math

from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.station import Question
from streetnose.protocol.model import Model

Answer = tuple[float, float, str]

STRIKES = 3
GOOD_TO_CONFIRM = 3
_WILD_SPREADS = 100
_SENSOR_FAULTS = ("stuck", "saturated")


def ask_safely(question: Question, predictor: Predictor) -> tuple[Answer, str | None]:
    """A model that raises gives a missing value, and what it raised."""
    try:
        return question.put_to(predictor)[1], None
    except Exception as error:
        return (math.nan, math.nan, "missing"), repr(error)[:300]


class Probation:
    """Only readings from sound sensors count, for the model or against it."""

    def __init__(self, old: Predictor | None, readings: int, is_confirmed: bool) -> None:
        self.old = old
        self.failure: str | None = None
        self._left = readings
        self._good = GOOD_TO_CONFIRM * is_confirmed
        self._strikes = 0

    @property
    def is_confirmed(self) -> bool:
        return self._good >= GOOD_TO_CONFIRM

    @property
    def is_over(self) -> bool:
        return self._left <= 0

    def answer(self, new: Predictor, question: Question) -> tuple[Model, Answer]:
        """Where the new model fails and the old does not, the old one's answer is published."""
        fallback = (self.old.model, ask_safely(question, self.old)[0]) if self.old else None
        answer, error = ask_safely(question, new)
        if error:
            self.failure = f"it raised {error}"
            return fallback or (new.model, answer)
        if any(x != x for x in question.row(new.model)) or _has(answer, *_SENSOR_FAULTS):
            return new.model, answer
        fault = self._fault(new.model, answer)
        if (
            fault
            and fallback
            and not (self._fault(*fallback) or _has(fallback[1], *_SENSOR_FAULTS))
        ):
            self._strikes += 1
            if self._strikes >= STRIKES:
                self.failure = f"{fault} in {STRIKES} readings, where the old model was sound"
            return fallback
        if math.isfinite(answer[0]):
            self._good, self._left = self._good + 1, self._left - 1
        return new.model, answer

    def _fault(self, model: Model, answer: Answer) -> str | None:
        value, uncertainty, _ = answer
        if not math.isfinite(value + uncertainty):
            return "it gave no number"
        if not model.classes and abs(value) > _WILD_SPREADS * model.header["target"]["spread"]:
            return f"it gave values like {value:.3g}"
        # Later on, that is more likely the weather's doing.
        if not self.is_confirmed and _has(answer, "out_of_range"):
            return "it was out of its range, as a model for another unit is,"
        return None


def _has(answer: Answer, *reasons: str) -> bool:
    return any(reason in answer[2] for reason in reasons)
