"""The ONNX back end of `interfaces.Ops`: running a stage on it emits that stage's graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from streetnose.edge.linux.numpy_ops import NarrowMatrix, from_matrix
from streetnose.protocol.model import Matrix

# onnx's own defaults run ahead of what onnxruntime loads.
OPSET = 17
IR_VERSION = 8

# Operator, inputs, outputs, attributes.
Node = tuple[str, list[str], list[str], dict[str, Any]]


def _operator(kind: str, reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def apply(self: "Tensor", other: Any) -> "Tensor":
        return self.ops.emit(kind, *((other, self) if reflected else (self, other)))

    return apply


class Tensor:
    """A value in the graph. Arithmetic on it adds nodes."""

    def __init__(self, ops: "OnnxOps", name: str) -> None:
        self.ops = ops
        self.name = name

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __lt__, __gt__, __or__ = _operator("Less"), _operator("Greater"), _operator("Or")


class OnnxOps:
    """Collects nodes and constants, all in float64, under names that start with a prefix."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.nodes: list[Node] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._included: list[tuple[int, ModelProto]] = []

    def include(self, other: ModelProto) -> None:
        """Its nodes come after those so far. Its names must be its own."""
        self._included.append((len(self.nodes), other))

    def to_model(
        self, name: str, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]
    ) -> ModelProto:
        nodes = [helper.make_node(kind, ins, outs, **more) for kind, ins, outs, more in self.nodes]
        constants = [numpy_helper.from_array(own, key) for key, own in self.constants.items()]
        opsets: dict[str, int] = {}
        for place, other in reversed(self._included):
            nodes[place:place] = other.graph.node
            constants += other.graph.initializer
            opsets |= {own.domain: own.version for own in other.opset_import}
        return helper.make_model(
            helper.make_graph(nodes, name, inputs, outputs, constants),
            opset_imports=[helper.make_opsetid(*own) for own in (opsets | {"": OPSET}).items()],
            ir_version=IR_VERSION,
            producer_name="streetnose",
        )

    def emit(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> Tensor:
        names = [(x if isinstance(x, Tensor) else self.store(x)).name for x in inputs]
        name = name or f"{self._prefix}_{kind}{len(self.nodes)}"
        self.nodes.append((kind, names, [name], attributes))
        return Tensor(self, name)

    def store(self, values: ArrayLike, dtype: DTypeLike = np.float64) -> Tensor:
        name = f"{self._prefix}_constant{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype=dtype)
        return Tensor(self, name)

    def reshape(self, tensor: Tensor, shape: list[int], name: str = "") -> Tensor:
        return self.emit("Reshape", tensor, self._integers(shape), name=name)

    def cast(self, tensor: Tensor, kind: int = TensorProto.DOUBLE, name: str = "") -> Tensor:
        return self.emit("Cast", tensor, name=name, to=kind)

    def constant(self, row: Sequence[float]) -> Tensor:
        return self.store([row])

    def take(self, block: Tensor, columns: Sequence[int]) -> Tensor:
        if len(columns) > 1 and list(columns) == list(range(columns[0], columns[-1] + 1)):
            bounds = ([columns[0]], [columns[-1] + 1], [1])
            return self.emit("Slice", block, *map(self._integers, bounds))
        return self.emit("Gather", block, self._integers(columns), axis=1)

    def join(self, blocks: list[Tensor]) -> Tensor:
        return self.emit("Concat", *blocks, axis=1)

    def last(self, block: Tensor) -> Tensor:
        return self.emit("Gather", block, self._integers([-1]), axis=0)

    def previous(self, block: Tensor, first: Tensor) -> Tensor:
        rows = self.emit("Concat", first, block, axis=0)
        return self.emit("Slice", rows, self._integers([0]), self._integers([-1]))

    def reflow(self, block: Tensor, width: int) -> Tensor:
        return self.reshape(block, [-1, width])

    def row_maxima(self, block: Tensor) -> Tensor:
        return self.emit("ReduceMax", block, axes=[1])

    def row_sums(self, block: Tensor) -> Tensor:
        return self.emit("ReduceSum", block, self._integers([1]))

    def scan(self, keep: Tensor, add: Tensor, start: Tensor) -> Tensor:
        inputs = [self.reshape(start, [-1]).name, keep.name, add.name]
        name = f"{self._prefix}_Scan{len(self.nodes)}"
        attributes = {"body": _scan_body(name), "num_scan_inputs": 2}
        self.nodes.append(("Scan", inputs, [f"{name}_end", name], attributes))
        return Tensor(self, name)

    def product_with(self, matrix: Matrix) -> Callable[[Tensor], Tensor]:
        stored = self.store(from_matrix(matrix).T, matrix.values.typecode)
        # Narrow numbers stay so in the file; the runtime widens them when it loads.
        if isinstance(matrix, NarrowMatrix):
            narrow = self.cast(stored, TensorProto.FLOAT)
            return lambda block: self.cast(
                self.emit("MatMul", self.cast(block, TensorProto.FLOAT), narrow)
            )
        wide = self.cast(stored)
        return lambda block: self.emit("MatMul", block, wide)

    def kernel_sums_with(
        self, vectors: Matrix, gamma: float, weights: Matrix
    ) -> Callable[[Tensor], Tensor]:
        crossed, summed = self.product_with(vectors), self.product_with(weights)
        own = np.full((vectors.columns, 1), -gamma)
        theirs = -gamma * (from_matrix(vectors) ** 2).sum(axis=1)
        return lambda block: summed(
            self.exp(
                crossed(block) * (2 * gamma) + self.emit("MatMul", block * block, own) + theirs
            )
        )

    def each(self, function: Callable[..., Tensor], *blocks: Tensor) -> Tensor:
        return function(*blocks)

    def exp(self, x: Tensor) -> Tensor:
        return self.emit("Exp", x)

    def log(self, x: Tensor) -> Tensor:
        return self.emit("Log", x)

    def sqrt(self, x: Tensor) -> Tensor:
        return self.emit("Sqrt", x)

    def is_nan(self, x: Tensor) -> Tensor:
        return self.emit("IsNaN", x)

    def where(self, condition: Tensor, if_true: Any, if_false: Any) -> Tensor:
        return self.emit("Where", condition, if_true, if_false)

    def _integers(self, values: Sequence[int]) -> Tensor:
        return self.store(values, np.int64)


def doubles(name: str, shape: Sequence[int | str | None]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)


def _scan_body(name: str) -> GraphProto:
    before, keep, add, kept, after, row = (
        f"{name}_{part}" for part in ("before", "keep", "add", "kept", "after", "row")
    )
    nodes = [
        helper.make_node("Mul", [keep, before], [kept]),
        helper.make_node("Add", [kept, add], [after]),
        helper.make_node("Identity", [after], [row]),
    ]
    inputs = [doubles(value, [None]) for value in (before, keep, add)]
    return helper.make_graph(nodes, name, inputs, [doubles(after, [None]), doubles(row, [None])])
