"""Name the units of a transfer, and save each one's model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streetnose.export.output import check_writable
from streetnose.export.weight_file import save_model
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.transfers.transferring import Transfer


def plan_outputs(
    units: Sequence[Path], output: Path, is_folder: bool, inputs: Sequence[Path]
) -> dict[str, tuple[Path, Path]]:
    """Each unit's name, with its data and its model's file. Nothing is written yet."""
    named = dict(zip(_names(units), units, strict=True))
    if len(units) == 1 and not (is_folder or output.is_dir()):
        check_writable(output, inputs)
        return {name: (source, output) for name, source in named.items()}
    if output.exists() and not output.is_dir():
        raise StreetnoseError(f"several units need a folder, but {output} is a file")
    plan = {name: (source, output / f"{name}.snm") for name, source in named.items()}
    for path in [path for _, path in plan.values()] if output.exists() else [output]:
        check_writable(path, inputs)
    return plan


def save_outcome(name: str, outcome: Transfer | StreetnoseError, path: Path) -> dict[str, Any]:
    """What `streetnose transfer --json` says of a unit."""
    if isinstance(outcome, StreetnoseError):
        stale = f" ({path} is from an earlier run, and unchanged)" if path.exists() else ""
        return {"unit": name, "status": "failed", "error": f"{outcome}{stale}"}
    path.parent.mkdir(exist_ok=True)
    save_model(outcome.model, path)
    transfer = outcome.model.header["transfer"]
    return {
        "unit": name,
        "status": outcome.status,
        "file": str(path),
        "model": outcome.model.id,
        **{key: transfer[key] for key in ("method", "expected_error", "master_error", "dead")},
        "samples": outcome.samples,
        "notes": outcome.notes,
    }


def _names(units: Sequence[Path]) -> list[str]:
    """After the files, or after their folders where the files are all called the same."""
    paths = [unit.absolute() for unit in units]
    stems = [
        p.name if p.is_dir() else p.parent.name if p.stem == "index" else p.stem for p in paths
    ]
    folders = [path.parent.name for path in paths]
    for names in (stems, folders, [f"{a}-{b}" for a, b in zip(folders, stems, strict=True)]):
        if len({name.casefold() for name in names}) == len(names) and all(names):
            return names
    raise StreetnoseError("two units have the same name; give each once, and rename one of them")
