"""Predictions with their quality, from a model that has passed its own check vectors."""

from streetnose.edge.core.engine import Engine
from streetnose.edge.core.quality import MISSING, SATURATED, UNKNOWN, SensorWatch, TrainingRange
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import MALFORMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from streetnose.edge.interfaces import Block, Ops, Runner
    from streetnose.protocol.model import Model

# Of the target's spread. Wide enough for a board whose floats have 32 bits.
CHECK_TOLERANCE = 1e-3


def check_row(check: "dict[str, Any]", instants: int) -> list[float]:
    """A whole sniff would swell the header, so each curve is a ramp from `channels` to `ending`."""
    ends = zip(check["channels"], check.get("ending", check["channels"]))
    return [a + (b - a) * step / instants for a, b in ends for step in range(instants)]


class Predictor:
    """Follows one stream of rows, and keeps its state from call to call."""

    def __init__(self, model: "Model", ops: "Ops", runner: "Runner | None" = None) -> None:
        self.model = model
        self._ops = ops
        self._runner: Runner = runner or model.runner or Engine(model, ops)
        try:
            self._range = TrainingRange(ops, model)
            channels = model.header["channels"]
            gas = [i for i, channel in enumerate(channels) if channel["gas"]]
            limits = [channels[i].get("stuck_after", float("inf")) for i in gas]
            self._watch = SensorWatch(ops, gas, model.period, limits)
            passed = self._passes_checks()
        except MALFORMED as error:
            raise StreetnoseError(f"the model is malformed: {error!r}") from None
        if not passed:
            raise StreetnoseError("the model fails its own check vectors; train or export it again")
        self.recall(None)

    def memory(self) -> list[float]:
        return [float(x) for x in self._ops.join([self._state, self._watch_state])[0]]

    def recall(self, memory: "list[float] | None") -> None:
        """Go on from what `memory()` gave, or start afresh."""
        size = self._runner.state_size
        if not memory or len(memory) != size + self._watch.state_size:
            memory = [0.0] * (size + self._watch.state_size)
        self._state = self._ops.constant(memory[:size])
        self._watch_state = self._ops.constant(memory[size:])

    def run(self, block: "Block", elapsed: "Block", saturated: "Block" = None) -> "Block":
        """Return three columns: prediction, uncertainty and quality flags.

        `saturated` is a column with 1 where a channel hit the end of its converter's range.
        """
        ops = self._ops
        outputs, self._state = self._runner.step(block, elapsed, self._state)
        flags = self._range.apply(block, ops.take(outputs, range(1, 2)))
        if self.model.classes:
            novelty = ops.take(outputs, [2])
            flags = ops.each(lambda n, flag: ops.where(n > 1.0, UNKNOWN, flag), novelty, flags)
        if not self.model.instants:  # sniffs stand alone, so none is warming up or stuck
            watched, self._watch_state = self._watch.step(block, elapsed, self._watch_state)
            flags = ops.each(lambda flag, other: flag + other, flags, watched)
        if saturated is not None:
            flags = ops.each(lambda flag, s: flag + s * SATURATED, flags, saturated)
        flags = ops.each(
            lambda x, flag: flag + ops.is_nan(x) * MISSING, ops.take(outputs, range(1)), flags
        )
        return ops.join([ops.take(outputs, range(2)), flags])

    def run_row(self, row: list[float], elapsed: float, saturated: bool = False) -> list[float]:
        constant = self._ops.constant
        outputs = self.run(constant(row), constant([elapsed]), constant([float(saturated)]))
        return [float(number) for number in outputs[0]]

    def _passes_checks(self) -> bool:
        ops, header = self._ops, self.model.header
        tolerance = CHECK_TOLERANCE * header["target"]["spread"]
        state = ops.constant([0.0] * self._runner.state_size)
        for check in header["checks"]:
            row = ops.constant(check_row(check, self.model.instants or 1))
            outputs, state = self._runner.step(row, ops.constant([check["elapsed"]]), state)
            for column, name in enumerate(("prediction", "uncertainty")):
                if not abs(outputs[0][column] - check[name]) <= tolerance:
                    return False
        return len(header["checks"]) > 0
