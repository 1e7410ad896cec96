"""Open a model, and say what is in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streetnose.edge.linux.models import load_predictor, predictor_for
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import read_model
from streetnose.protocol.release import FORMATS

ModelSource = Model | str | Path


def load_model(path: str | Path) -> Model:
    """Read a weight file or an ONNX file, and run its check vectors."""
    if Path(path).suffix.lower() == ".onnx":
        return load_predictor(Path(path), None).model
    model = read_model(str(path))
    try:
        predictor_for(model)
    except StreetnoseError as error:
        raise StreetnoseError(f"{path}: {error}") from None
    return model


def as_model(model: ModelSource) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def with_stages(model: ModelSource) -> Model:
    if not (model := as_model(model)).chains:
        raise StreetnoseError("an ONNX file can only be run; this takes the weight file (.snm)")
    return model


def models_by_name(folder: Path) -> dict[str, Path]:
    """A folder such as `transfer` writes."""
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix[1:].lower() in FORMATS and files.setdefault(path.stem, path) != path:
            raise StreetnoseError(f"{folder} has two models for {path.stem}; remove one")
    if not files:
        raise StreetnoseError(f"{folder} holds no .snm or .onnx file")
    return files


def models_for(folder: Path, names: Sequence[str], cure: str = "") -> dict[str, Path]:
    """Each name's file in such a folder."""
    files = models_by_name(folder)
    if lacking := [name for name in names if name not in files]:
        raise StreetnoseError(f"{folder} has no model for {', '.join(lacking)}{cure}")
    return {name: files[name] for name in names}


def inspect(model: ModelSource) -> dict[str, Any]:
    """The model's id, its header and the kinds of its stages."""
    model = as_model(model)
    stages = [stage for chain in model.chains.values() for stage in chain]
    return {
        "id": model.id,
        **{key: _without_fingerprints(own) for key, own in model.header.items() if key != "checks"},
        "stages": {
            name: [stage["kind"] for stage in chain] for name, chain in model.chains.items()
        },
        "support_vectors": sum(stage["vectors"].rows for stage in stages if "vectors" in stage),
    }


def _without_fingerprints(part: Any) -> Any:
    return {k: v for k, v in part.items() if k != "seen"} if isinstance(part, dict) else part
