"""From one period's samples to the reading that is published."""

from streetnose.edge.core import plain_ops
from streetnose.edge.core.quality import MISSING, SATURATED, SensorWatch, describe_quality
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import Reading, ReadingWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from streetnose.edge.core.predictor import Predictor
    from streetnose.edge.core.sampler import Period
    from streetnose.edge.interfaces import Clock
    from streetnose.protocol.model import Model

    Answer = tuple[float, float, str]
    Answers = list[tuple[Model, Answer]]
    Memory = dict[str, list[float]]

# With no training to say how still a channel can be.
_RAW_STUCK_SECONDS = 3 * 3600


class Question:
    """One period or sniff. `row` gives it as a model takes it."""

    def __init__(
        self, row: "Callable[[Model], list[float]]", elapsed: float, saturated: set[str]
    ) -> None:
        self.row, self.elapsed, self.saturated = row, elapsed, saturated

    def put_to(self, predictor: "Predictor") -> "tuple[Model, Answer]":
        model = predictor.model
        at_limit = any(name in self.saturated for name in model.channels)
        value, uncertainty, flags = predictor.run_row(self.row(model), self.elapsed, at_limit)
        return model, (value, uncertainty, describe_quality(int(flags)))


class BaseStation:
    """`channels` may hold more than the models use, and there may be no model.

    `answer` may be replaced, to let one of the `shadows` answer in a model's place.
    """

    def __init__(self, node: str, channels: list[str], predictors: "list[Predictor]") -> None:
        self.channels = channels
        self.shadows: list[Predictor] = []
        self.answer: Callable[[Question, Predictor], tuple[Model, Answer]] = Question.put_to
        self._node = node
        self._writer = ReadingWriter(node, channels, [])
        self.use(predictors)

    def use(self, predictors: "list[Predictor]") -> None:
        """Predict with these from now on. If one is refused, nothing changes."""
        self.check(predictors)
        self.predictors = predictors

    def check(self, predictors: "list[Predictor]") -> None:
        models = [predictor.model for predictor in predictors]
        for model in models:
            self._check(model)
        ReadingWriter(self._node, self.channels, models)

    def _check(self, model: "Model") -> None:
        lacking = [name for name in model.channels if name not in self.channels]
        if lacking:
            raise StreetnoseError(
                "the model needs channels that this node lacks: "
                + ", ".join(lacking)
                + ". The node has: "
                + ", ".join(self.channels)
            )

    def _ask(self, question: Question) -> "Answers":
        return [self.answer(question, own) for own in self.predictors]

    def _reading(
        self,
        start: float,
        clock: "Clock",
        answers: "Answers",
        flags: int,
        saturated: set[str],
        means: list[float],
    ) -> Reading:
        flags += MISSING * any(x != x for x in means) + SATURATED * bool(saturated)
        synced = clock.is_synced()  # first, so that a step in between cannot vouch for an old time
        models, values = [own[0] for own in answers], [own[1] for own in answers]
        if models != self._writer.models:
            self._writer = ReadingWriter(self._node, self.channels, models)
        utc, quality = clock.utc(start), describe_quality(flags)
        return Reading(start, self._writer.fields(utc, synced, values, quality, saturated, means))


class Station(BaseStation):
    """`gas` are the channels of gas sensors, which warm up and can stick."""

    def __init__(
        self,
        node: str,
        channels: list[str],
        predictors: "list[Predictor]",
        gas: list[str],
        period: float,
    ) -> None:
        super().__init__(node, channels, predictors)
        self._gas = gas
        limits = [_RAW_STUCK_SECONDS] * len(gas)
        self._watch = SensorWatch(plain_ops, list(range(len(gas))), period, limits)
        self._watch_key = "raw:" + "+".join(gas)
        self._watched = [[0.0] * self._watch.state_size]
        self._last_start: float | None = None

    def reading(self, period: "Period", clock: "Clock") -> Reading:
        answers, flags = self.follow(period)
        means = period.means(self.channels)
        return self._reading(period.start, clock, answers, flags, period.saturated, means)

    def follow(self, period: "Period") -> "tuple[Answers, int]":
        """Advance the memory. Return the models' answers, and the flags of the gas sensors."""
        elapsed = 0.0 if self._last_start is None else period.start - self._last_start
        self._last_start = period.start
        answers = self._ask(Question(lambda m: period.means(m.channels), elapsed, period.saturated))
        if not self._gas:
            return answers, 0
        flags, self._watched = self._watch.step(
            [period.means(self._gas)], [[elapsed]], self._watched
        )
        return answers, int(flags[0][0])

    def memory(self) -> "Memory":
        """All that the next reading depends on, by what it belongs to."""
        memory = {own.model.id: own.memory() for own in self.predictors + self.shadows}
        memory[self._watch_key] = self._watched[0]
        return memory

    def recall(self, memory: "Memory", last_start: float) -> None:
        """Go on from a period that started then. What the memory lacks starts afresh."""
        self._last_start = last_start
        self._watched = [memory.get(self._watch_key) or [0.0] * self._watch.state_size]
        for own in self.predictors + self.shadows:
            own.recall(memory.get(own.model.id))

    def _check(self, model: "Model") -> None:
        if model.instants:
            raise StreetnoseError(
                "this model was trained on sniffs; add a [sniff] table to the configuration"
            )
        super()._check(model)
