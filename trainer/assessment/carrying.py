"""What a transfer gained: the master's model on the same data, and fewer or more samples."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import read_model
from streetnose.trainer.assessment.comparison import Comparison
from streetnose.trainer.assessment.seen import seen_by
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.models import ModelSource, with_stages
from streetnose.trainer.notes import notes_off
from streetnose.trainer.prediction import sniff_rows, sniffs_for
from streetnose.trainer.progress import step

log = logging.getLogger(__name__)

_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_MAX_FILES = 300


@dataclass(frozen=True)
class Carrying:
    before: Comparison | None = None
    errors: dict[int, float] = field(default_factory=dict)  # by the number of samples
    master: str = ""
    gaps: list[str] = field(default_factory=list)  # what cannot be shown, and what would help


def error_of(comparison: Comparison) -> float:
    scores = comparison.scores
    return float(1 - scores["accuracy"] if "accuracy" in scores else scores["rmse"])


def study_transfer(
    model: Model,
    data: Data,
    compare: Callable[[Model], Comparison],
    master_model: ModelSource | None,
    master: Data | None,
    folders: Iterable[Path],
    options: dict[str, Any],
) -> Carrying:
    """The master's model is known by its id, so it is looked for in `folders` unless given."""
    transfer, folders = model.header["transfer"], list(dict.fromkeys(folders))
    original = with_stages(master_model) if master_model else _find(transfer["master"], folders)
    if original is None:
        return Carrying(
            gaps=[
                f"Give the master's model {transfer['master']} with --master-model to see "
                "what the transfer gained."
            ]
        )
    if original.id != transfer["master"]:
        raise StreetnoseError(
            f"the model was carried from {transfer['master']}, not from {original.id}"
        )
    with notes_off():
        before = compare(original)
        if master is None:
            master = _find_data(original, folders)
        if master is None:
            return Carrying(
                before,
                gaps=[
                    "Give the master's data with --master to see the error against the "
                    "number of samples."
                ],
            )
        errors, cause = _by_samples(original, transfer, data, master, compare, options)
    gaps = (
        []
        if len(errors) > 1
        else [f"The error against the number of samples cannot be shown: {cause}."]
    )
    return Carrying(
        before,
        errors if len(errors) > 1 else {},
        Path(master).name if isinstance(master, str | Path) else "",
        gaps,
    )


@step("transferring with fewer samples")
def _by_samples(
    original: Model,
    done: dict[str, Any],
    data: Data,
    master: Data,
    compare: Callable[[Model], Comparison],
    options: dict[str, Any],
) -> tuple[dict[int, float], str]:
    from streetnose.trainer.transfers.transferring import transfer

    period = {"since": done["from"], "until": done["until"]} if "from" in done else {}
    if not (period or original.instants):
        return {}, "the model does not say when it stood beside its master"
    errors, cause = {}, "there are too few samples"
    for count in sorted(
        {*(own for own in _COUNTS if own < done["samples"] or not period), done["samples"]}
    ):
        try:
            again = transfer(
                original, data, master, samples=count, method=done["method"], **period, **options
            )
            errors[count] = error_of(compare(again.model))
        except StreetnoseError as error:
            cause = str(error)
    return errors, cause


def _find(model_id: str, folders: list[Path]) -> Model | None:
    for path in [own for folder in folders for own in folder.glob("*.snm")][:_MAX_FILES]:
        with suppress(StreetnoseError):
            if (found := read_model(str(path))).id == model_id:
                log.info("the master's model is %s", path)
                return found
    return None


def _find_data(model: Model, folders: list[Path]) -> Path | None:
    """Sniffs are known by their fingerprints too, since the unit's may have the same name."""
    origin = model.header["origin"]
    name: str | None = origin.get("log") or origin.get("sniffs")
    for path in [folder / name for folder in folders if name]:
        if "log" in origin and path.is_file():
            return path
        if "log" not in origin and path.exists():
            with suppress(StreetnoseError):
                seen = seen_by(model, sniff_rows(model, sniffs_for(model, path)))
                if seen is not None and seen.any():
                    return path
    return None
