"""Load the node's model for the engine that the configuration names."""

from importlib.util import find_spec
from pathlib import Path

from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Matrix, Model
from streetnose.protocol.model_file import read_model, read_model_bytes

# Beyond so many weights, a prediction in plain Python takes a Pi about a second.
_LARGE = 300_000


def predictor_for(model: Model) -> Predictor:
    """numpy doubles a node's memory, so it is used only for a large model, and if it is there."""
    stages = [stage for chain in model.chains.values() for stage in chain]
    weights = sum(len(own.values) for s in stages for own in s.values() if isinstance(own, Matrix))
    if weights > _LARGE and find_spec("numpy"):
        from streetnose.edge.linux.narrowing import quick_predictor

        return quick_predictor(model)
    return Predictor(model, plain_ops)


def load_predictor(path: Path, engine: str | None) -> Predictor:
    if engine != "onnx" and path.suffix.lower() != ".onnx":
        return predictor_for(read_model(str(path)))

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
