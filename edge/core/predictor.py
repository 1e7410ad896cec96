"""Predictions with their quality, from a model that has passed its own check vectors."""

from streetnose.edge.core.engine import Engine
from streetnose.edge.core.quality import MISSING, UNKNOWN, SensorWatch, TrainingRange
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
        self._runner: Runner = runner or Engine(model, ops)
        try:
            self._range = TrainingRange(ops, model)
            gas = [i for i, channel in enumerate(model.header["channels"]) if channel["gas"]]
            self._watch = SensorWatch(ops, gas, model.period)
            passed = self._passes_checks()
        except MALFORMED as error:
            raise StreetnoseError(f"the model is malformed: {error!r}") from None
        if not passed:
            raise StreetnoseError("the model fails its own check vectors; train or export it again")
        self._state = ops.constant([0.0] * self._runner.state_size)
        self._watch_state = ops.constant([0.0] * self._watch.state_size)

    def run(self, block: "Block", elapsed: "Block") -> "Block":
        """Return three columns: prediction, uncertainty and quality flags."""
        ops = self._ops
        outputs, self._state = self._runner.step(block, elapsed, self._state)
        watched = ops.constant([0.0])
        if not self.model.instants:  # sniffs stand alone, so none is warming up or stuck
            watched, self._watch_state = self._watch.step(block, elapsed, self._watch_state)
        outside = self._range.apply(block, ops.take(outputs, [1]))
        if self.model.classes:
            novelty = ops.take(outputs, [2])
            outside = ops.each(lambda n, flag: ops.where(n > 1.0, UNKNOWN, flag), novelty, outside)
        flags = ops.each(
            lambda value, one, other: ops.where(ops.is_nan(value), MISSING, 0.0) + one + other,
            ops.take(outputs, [0]),
            watched,
            outside,
        )
        return ops.join([ops.take(outputs, [0, 1]), flags])

    def run_row(self, row: list[float], elapsed: float) -> list[float]:
        outputs = self.run(self._ops.constant(row), self._ops.constant([elapsed]))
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
