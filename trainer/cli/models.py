"""The commands that work on a model alone."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from streetnose import trainer
from streetnose.export.output import check_writable
from streetnose.trainer.cli import options as shared
from streetnose.trainer.report.text import model_text

log = logging.getLogger(__name__)


def export(
    model: shared.ModelFile,
    onnx: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
) -> None:
    """Write a model as a self-contained ONNX graph."""
    check_writable(onnx, inputs=[model])
    from streetnose.trainer.models import with_stages

    trainer.save_onnx(with_stages(model), onnx)
    log.info("wrote %s", onnx)


def inspect(model: shared.ModelFile, as_json: shared.Json = False) -> None:
    """Show what a model needs, how good it is and where it came from."""
    shared.show(trainer.inspect(model), model_text, as_json)
