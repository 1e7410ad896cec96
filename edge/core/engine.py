"""Run a model's stages on any back end. A node passes one row, the host passes thousands."""

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import MALFORMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from streetnose.edge.core import stages as built
    from streetnose.edge.interfaces import Block, Ops
    from streetnose.protocol.model import Model, Stage

# Each module's kinds of stage. A board has no memory to spare for a module that it does not use.
STAGES = {
    "stages": "limits floor vapour standardize compress affine rbf length take",
    "memory": "memory",
    "curves": "baseline pool project windows",
    "classes": "nearest remoteness above vote",
}


class Chain:
    """Stages run one after another. Its state is theirs, side by side."""

    def __init__(self, ops: "Ops", stages: "list[Stage]", width: int) -> None:
        self._ops = ops
        self._stages = []
        for stage in stages:
            self._stages.append(_build(ops, stage, width))
            width = self._stages[-1].width
        self.width = width
        self.state_size = sum(stage.state_size for stage in self._stages)

    def step(self, block: "Block", elapsed: "Block", state: "Block") -> "tuple[Block, Block]":
        states, start = [], 0
        for stage in self._stages:
            size = stage.state_size
            own = self._ops.take(state, range(start, start + size)) if size else None
            block, own = stage.step(block, elapsed, own)
            if size:
                states.append(own)
                start += size
        return block, self._ops.join(states) if states else state

    def apply(self, block: "Block") -> "Block":
        """Run a chain that keeps no state."""
        for stage in self._stages:
            block = stage.apply(block)
        return block


class Engine:
    """From raw channels to two columns, the prediction and its uncertainty.

    A classifier has a third, its novelty: above 1, the row is unlike any in training.
    """

    def __init__(self, model: "Model", ops: "Ops", prediction: "Any" = None) -> None:
        """`prediction` is something like a Chain, to take the place of the model's own."""
        self._ops = ops
        self._features = Chain(ops, model.chains["features"], model.width)
        width = self._features.width
        self._heads = [
            prediction or Chain(ops, model.chains["prediction"], width),
            Chain(ops, model.chains["uncertainty"], width),
        ]
        shapes = [(head.width, head.state_size) for head in self._heads]
        if shapes != [(2 if model.classes else 1, 0), (1, 0)]:
            raise StreetnoseError("the model is malformed: it does not end in one number a row")
        self.state_size = self._features.state_size

    def step(self, block: "Block", elapsed: "Block", state: "Block") -> "tuple[Block, Block]":
        """`elapsed` is a column of seconds since the row before. A fresh state is all zeros."""
        ops = self._ops
        features, state = self._features.step(block, elapsed, state)
        outputs = ops.join([head.apply(features) for head in self._heads])
        # A product may skip a zero weight, and with it the NaN of a missing channel.
        return ops.each(lambda x, total: x + 0.0 * total, outputs, ops.row_sums(features)), state


def _build(ops: "Ops", stage: "Stage", width: int) -> "built.Stage":
    parameters = dict(stage)
    kind = str(parameters.pop("kind", None))
    homes = [home for home, kinds in STAGES.items() if kind in kinds.split()]
    if not homes:
        raise StreetnoseError(f"the model needs the stage {kind!r}; upgrade streetnose")
    name = kind[0].upper() + kind[1:]
    stage_type = getattr(__import__("streetnose.edge.core." + homes[0], None, None, [name]), name)
    try:
        made: built.Stage = stage_type(ops, width, **parameters)
        return made
    except MALFORMED as error:
        raise StreetnoseError(f"the model's {kind} stage is malformed: {error}") from None
