"""Predictions with their quality, from a model that has passed its own check vectors."""

from streetnose.edge.core.engine import Engine
from streetnose.edge.core.quality import MISSING, OUT_OF_RANGE, WARMING_UP, TrainingRange, WarmUp
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import MALFORMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from streetnose.edge.interfaces import Block, Ops, Runner
    from streetnose.protocol.model import Model

# Of the target's spread. Wide enough for a board whose floats have 32 bits.
CHECK_TOLERANCE = 1e-3


class Predictor:
    """Follows one stream of rows, and keeps its state from call to call."""

    def __init__(self, model: "Model", ops: "Ops", runner: "Runner | None" = None) -> None:
        self.model = model
        self._ops = ops
        self._runner: Runner = runner or Engine(model, ops)
        try:
            self._range = TrainingRange(ops, model)
            passed = self._passes_checks()
        except MALFORMED as error:
            raise StreetnoseError(f"the model is malformed: {error!r}") from None
        if not passed:
            raise StreetnoseError("the model fails its own check vectors; train or export it again")
        self._warm_up = WarmUp(ops, model.period)
        self._state = ops.constant([0.0] * self._runner.state_size)
        self._warm_up_state = ops.constant([0.0] * WarmUp.state_size)

    def run(self, block: "Block", elapsed: "Block") -> "Block":
        """Return three columns: prediction, uncertainty and quality flags."""
        ops = self._ops
        outputs, self._state = self._runner.step(block, elapsed, self._state)
        warming, self._warm_up_state = self._warm_up.step(block, elapsed, self._warm_up_state)
        flags = ops.each(
            lambda value, warm, outside: (
                ops.where(ops.is_nan(value), MISSING, 0.0)
                + warm * WARMING_UP
                + outside * OUT_OF_RANGE
            ),
            ops.take(outputs, [0]),
            warming,
            self._range.apply(block),
        )
        return ops.join([outputs, flags])

    def _passes_checks(self) -> bool:
        ops, header = self._ops, self.model.header
        tolerance = CHECK_TOLERANCE * header["target"]["spread"]
        state = ops.constant([0.0] * self._runner.state_size)
        for check in header["checks"]:
            row, elapsed = ops.constant(check["channels"]), ops.constant([check["elapsed"]])
            outputs, state = self._runner.step(row, elapsed, state)
            for column, name in enumerate(("prediction", "uncertainty")):
                if not abs(outputs[0][column] - check[name]) <= tolerance:
                    return False
        return len(header["checks"]) > 0
