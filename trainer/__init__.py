"""The host: train, predict, evaluate and export. Each command is a thin call to one of these."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streetnose.export.onnx_file import save_onnx as save_onnx
    from streetnose.export.weight_file import save_model as save_model
    from streetnose.trainer.evaluation import evaluate as evaluate
    from streetnose.trainer.models import inspect as inspect
    from streetnose.trainer.models import load_model as load_model
    from streetnose.trainer.prediction import predict as predict
    from streetnose.trainer.training import train as train

# Imported on first use, so that a command loads only the libraries that it needs.
_HOMES = {
    "evaluate": "trainer.evaluation",
    "inspect": "trainer.models",
    "load_model": "trainer.models",
    "predict": "trainer.prediction",
    "save_model": "export.weight_file",
    "save_onnx": "export.onnx_file",
    "train": "trainer.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"streetnose.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
