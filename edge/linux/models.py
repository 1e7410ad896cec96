"""Load the node's model for the engine that the configuration names."""

from pathlib import Path

from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import read_model, read_model_bytes


def load_predictor(path: Path, engine: str) -> Predictor:
    if engine == "builtin":
        return Predictor(read_model(str(path)), plain_ops)

    from streetnose.edge.linux.onnx_engine import OnnxEngine

    exported = path if path.suffix.lower() == ".onnx" else path.with_suffix(".onnx")
    try:
        runner = OnnxEngine(read_model_bytes(str(exported)))
        predictor = Predictor(runner.model, plain_ops, runner)
    except StreetnoseError as error:
        raise StreetnoseError(f"{exported}: {error}") from None
    if exported != path and read_model(str(path)).id != runner.model.id:
        raise StreetnoseError(
            f"{exported} holds another model than {path}; "
            f"run: streetnose export {path} --onnx {exported}"
        )
    return predictor
