"""A folder that a MicroPython board can import: the portable core and some models."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from streetnose.edge.linux.models import predictor_for
from streetnose.export.output import write_atomically
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import read_model, read_model_bytes

_PACKAGES = ("protocol", "edge.core", "edge.board")


def bundle(models: Sequence[str | Path] | str | Path, folder: str | Path) -> list[Path]:
    """Write the source as it is, and each model under its own name. Return the files."""
    paths = [Path(models)] if isinstance(models, str | Path) else [Path(own) for own in models]
    content = {"streetnose/__init__.py": b"", "streetnose/edge/__init__.py": b""}
    for package in _PACKAGES:
        for source in files(f"streetnose.{package}").iterdir():
            if source.name.endswith(".py"):
                content[f"streetnose/{package.replace('.', '/')}/{source.name}"] = (
                    source.read_bytes()
                )
    for path in paths:
        model = read_model(str(path))
        predictor_for(model)
        if path.name in content:
            raise StreetnoseError(f"two models are called {path.name}; rename one")
        content[path.name] = read_model_bytes(str(path))

    folder = Path(folder)
    if (folder / "streetnose").exists() and not (folder / "streetnose/edge/board").is_dir():
        raise StreetnoseError(f"{folder / 'streetnose'} is not from a bundle; name another folder")
    for name, own in content.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, own)
    return [folder / name for name in content]
