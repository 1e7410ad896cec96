"""The skl2onnx converter of any regressor that has `to_stages()`."""

from typing import Any

from onnx import TensorProto, helper
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

from streetnose.edge.core.engine import Chain
from streetnose.export.onnx_ops import OnnxOps, Tensor


def register(kind: type) -> None:
    update_registered_converter(kind, f"Streetnose{kind.__name__}", declare_shape, convert)


def declare_shape(operator: Any) -> None:
    source = operator.inputs[0]
    kind = DoubleTensorType if isinstance(source.type, DoubleTensorType) else FloatTensorType
    operator.outputs[0].type = kind([source.get_first_dimension(), 1])


def convert(scope: Any, operator: Any, container: Any) -> None:
    """Computes in float64, whatever the type of the pipeline around it."""
    estimator, output = operator.raw_operator, operator.outputs[0]
    ops = OnnxOps(scope.get_unique_variable_name(type(estimator).__name__))
    inputs = [Tensor(ops, source.full_name) for source in operator.inputs]
    block = ops.join([ops.cast(part) for part in inputs])
    result = Chain(ops, estimator.to_stages(), estimator.n_features_in_).apply(block)
    wide = isinstance(output.type, DoubleTensorType)
    ops.cast(result, TensorProto.DOUBLE if wide else TensorProto.FLOAT, output.full_name)

    for name, values in ops.constants.items():
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        container.add_initializer(name, kind, values.shape, values.ravel())
    for operation, node_inputs, node_outputs, attributes in ops.nodes:
        name = scope.get_unique_operator_name(operation)
        container.add_node(operation, node_inputs, node_outputs, name=name, **attributes)
