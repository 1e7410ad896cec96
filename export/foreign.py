"""Put a graph from skl2onnx in the place of a model's prediction stages."""

import numpy as np
from onnx import ModelProto, compose

from streetnose.edge.core.engine import Engine
from streetnose.edge.linux.numpy_ops import Floats
from streetnose.edge.linux.onnx_engine import open_session
from streetnose.export.onnx_file import assemble
from streetnose.export.onnx_ops import OnnxOps, Tensor, doubles
from streetnose.protocol.model import Model


class ForeignHead:
    """`fixed_doubt` stands in for the probabilities of a classifier that has none."""

    def __init__(
        self, converted: ModelProto, is_classifier: bool, fixed_doubt: float | None
    ) -> None:
        self.graph = converted.graph
        self.width, self.state_size = 1 + is_classifier, 0
        self._converted = compose.add_prefix(converted, "foreign_")
        self._fixed_doubt = fixed_doubt

    def apply(self, features: Tensor) -> Tensor:
        ops, graph = features.ops, self._converted.graph
        # The engine makes such a row missing anyway, but an operator may refuse its NaN.
        known = ops.where(ops.is_nan(features), 0.0, features)
        (source,) = graph.input
        ops.cast(known, source.type.tensor_type.elem_type, source.name)
        ops.include(self._converted)

        def output(place: int) -> Tensor:
            return ops.cast(Tensor(ops, graph.output[place].name))

        value = ops.reflow(output(0), 1)
        if self.width == 1:
            return value
        if self._fixed_doubt is not None:
            return ops.join([value, 0.0 * value + self._fixed_doubt])
        return ops.join([value, 1.0 - ops.row_maxima(output(1))])

    def run(self, X: Floats) -> Floats:
        """In onnxruntime, just as it will be in the model."""
        ops = OnnxOps("head")
        result = self.apply(Tensor(ops, "X"))
        ends = [doubles("X", [None, X.shape[1]])], [doubles(result.name, [None, self.width])]
        session = open_session(ops.to_model("head", *ends).SerializeToString())
        return np.asarray(session.run(None, {"X": X})[0])


def foreign_graph(model: Model, head: ForeignHead) -> ModelProto:
    ops = OnnxOps("stage")
    return assemble(model, ops, Engine(model, ops, head))
