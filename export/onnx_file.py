"""A whole model as one ONNX graph of standard operators."""

import hashlib
import json
from pathlib import Path

from onnx import ModelProto, helper

from streetnose.edge.core import plain_ops
from streetnose.edge.core.engine import Engine
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.linux.narrowing import narrowed
from streetnose.edge.linux.onnx_engine import (
    BLANK_DIGEST,
    INPUTS,
    METADATA_KEY,
    OnnxEngine,
    output_names,
)
from streetnose.export.onnx_ops import OnnxOps, Tensor, doubles
from streetnose.export.output import write_atomically
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import format_version_of


def to_onnx(model: Model) -> ModelProto:
    ops = OnnxOps("stage")
    return assemble(model, ops, Engine(narrowed(model), ops))


def assemble(model: Model, ops: OnnxOps, engine: Engine) -> ModelProto:
    channels, elapsed, state = (Tensor(ops, name) for name in INPUTS)
    outputs, next_state = engine.step(
        channels, ops.reshape(elapsed, [-1, 1]), ops.reshape(state, [1, -1])
    )
    names = output_names(model)
    results = [*(ops.take(outputs, [column]) for column in range(len(names) - 1)), next_state]
    for name, result in zip(names, results, strict=True):
        ops.reshape(result, [-1], name)

    output_shapes: list[list[int | str]] = [["rows"] for _ in names[1:]]
    output_shapes.append([engine.state_size])
    input_shapes: list[list[int | str]] = [["rows", model.width], *output_shapes[-2:]]
    inputs, ends = map(doubles, INPUTS, input_shapes), map(doubles, names, output_shapes)
    exported = ops.to_model(model.value_name, list(inputs), list(ends))
    stored = {"format_version": format_version_of(model), "id": model.id, "header": model.header}
    helper.set_model_props(exported, {METADATA_KEY: json.dumps(stored | {"sha256": BLANK_DIGEST})})
    digest = hashlib.sha256(exported.SerializeToString()).hexdigest()
    helper.set_model_props(exported, {METADATA_KEY: json.dumps(stored | {"sha256": digest})})
    return exported


def save_onnx(model: Model, path: str | Path) -> None:
    save_graph(to_onnx(model), path)


def save_graph(graph: ModelProto, path: str | Path) -> None:
    """Write it, once onnxruntime has reproduced the model's check vectors with it."""
    content = graph.SerializeToString()
    runner = OnnxEngine(content)
    Predictor(runner.model, plain_ops, runner)
    write_atomically(path, content)
