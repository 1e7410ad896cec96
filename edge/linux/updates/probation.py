"""Judge a new model, reading by reading, beside the one that it replaced."""

import math

from streetnose.edge.core.predictor import Predictor
from streetnose.edge.core.station import Question
from streetnose.protocol.model import Model

Answer = tuple[float, float, str]

STRIKES = 3
GOOD_TO_CONFIRM = 3
_WILD_SPREADS = 100
_NO_ANSWER = (math.nan, math.nan, "missing")
_SENSOR_FAULTS = ("stuck", "saturated")


def ask_safely(question: Question, predictor: Predictor) -> tuple[Answer, str | None]:
    """A model that raises gives a missing value, and what it raised."""
    try:
        return question.put_to(predictor)[1], None
    except Exception as error:
        return _NO_ANSWER, repr(error)[:300]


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
        fault, is_outside = _broken(new.model, answer), _has(answer, "out_of_range")
        if not fallback:
            # With nothing to compare, far-out channels may be to blame, or impossible weather.
            is_to_blame: object = fault and math.isfinite(answer[0]) and not is_outside
        elif _broken(*fallback) or _has(fallback[1], *_SENSOR_FAULTS):
            is_to_blame = False
        elif _has(fallback[1], "out_of_range"):
            is_to_blame = fault and not is_outside
        else:
            # Later on, that is more likely the weather's doing.
            if is_outside and not self.is_confirmed:
                fault = fault or "it was out of its range, as a model for another unit is,"
            is_to_blame = fault
        if is_to_blame:
            self._strikes += 1
            if self._strikes >= STRIKES:
                self.failure = f"{fault} in {STRIKES} readings"
            return fallback or (new.model, _NO_ANSWER)
        if not fault:
            self._good, self._left = self._good + 1, self._left - 1
        return new.model, answer


def _broken(model: Model, answer: Answer) -> str | None:
    value, uncertainty, _ = answer
    if not math.isfinite(value + uncertainty):
        return "it gave no number"
    usual = model.header["checks"][0]["prediction"]
    if not model.classes and abs(value - usual) > _WILD_SPREADS * model.header["target"]["spread"]:
        return f"it gave values like {value:.3g}"
    return None


def _has(answer: Answer, *reasons: str) -> bool:
    return any(reason in answer[2] for reason in reasons)
