"""The host. Each command is a thin call to one of these."""

from typing import TYPE_CHECKING

from streetnose.trainer.lazy import on_first_use

if TYPE_CHECKING:
    from streetnose.export.bundle import bundle as bundle
    from streetnose.export.onnx_file import save_onnx as save_onnx
    from streetnose.export.weight_file import save_model as save_model
    from streetnose.trainer.assessment.evaluation import evaluate as evaluate
    from streetnose.trainer.conversion import convert as convert
    from streetnose.trainer.dashboard.server import serve_dashboard as serve_dashboard
    from streetnose.trainer.data.sniffs import Sniffs as Sniffs
    from streetnose.trainer.drift.sources import check_drift as check_drift
    from streetnose.trainer.fleet.subscriber import subscribe as subscribe
    from streetnose.trainer.models import inspect as inspect
    from streetnose.trainer.models import load_model as load_model
    from streetnose.trainer.prediction import predict as predict
    from streetnose.trainer.prediction import predictor as predictor
    from streetnose.trainer.progress import show_progress as show_progress
    from streetnose.trainer.releases.deploying import Operator as Operator
    from streetnose.trainer.releases.keys import keygen as keygen
    from streetnose.trainer.releases.provisioning import provision as provision
    from streetnose.trainer.store.collector import collect as collect
    from streetnose.trainer.store.overview import forget as forget
    from streetnose.trainer.store.overview import status as status
    from streetnose.trainer.store.pulling import pull as pull
    from streetnose.trainer.training.pipelines import save_pipeline as save_pipeline
    from streetnose.trainer.training.train import train as train
    from streetnose.trainer.transfers.selection import select as select
    from streetnose.trainer.transfers.transferring import transfer as transfer
    from streetnose.trainer.transfers.transferring import transfer_fleet as transfer_fleet

_HOMES = {
    "Operator": "trainer.releases.deploying",
    "Sniffs": "trainer.data.sniffs",
    "bundle": "export.bundle",
    "check_drift": "trainer.drift.sources",
    "collect": "trainer.store.collector",
    "convert": "trainer.conversion",
    "evaluate": "trainer.assessment.evaluation",
    "forget": "trainer.store.overview",
    "inspect": "trainer.models",
    "keygen": "trainer.releases.keys",
    "load_model": "trainer.models",
    "predict": "trainer.prediction",
    "predictor": "trainer.prediction",
    "provision": "trainer.releases.provisioning",
    "pull": "trainer.store.pulling",
    "save_model": "export.weight_file",
    "save_onnx": "export.onnx_file",
    "save_pipeline": "trainer.training.pipelines",
    "select": "trainer.transfers.selection",
    "serve_dashboard": "trainer.dashboard.server",
    "show_progress": "trainer.progress",
    "status": "trainer.store.overview",
    "subscribe": "trainer.fleet.subscriber",
    "train": "trainer.training.train",
    "transfer": "trainer.transfers.transferring",
    "transfer_fleet": "trainer.transfers.transferring",
}


__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return list(_HOMES)
