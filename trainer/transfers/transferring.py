"""Carry the master's model to another unit, or to many."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.trainer.choices import check_choice
from streetnose.trainer.data.align import Window
from streetnose.trainer.data.options import ReadOptions
from streetnose.trainer.data.sniff_sets import Data
from streetnose.trainer.data.stream import Source
from streetnose.trainer.methods.transfer.bayes import Belief, fleet_priors
from streetnose.trainer.models import ModelSource, with_stages
from streetnose.trainer.progress import step
from streetnose.trainer.transfers.carried import Carried, to_model
from streetnose.trainer.transfers.choosing import SELECTORS
from streetnose.trainer.transfers.each_unit import for_each_unit
from streetnose.trainer.transfers.pairs import Pairs, Request
from streetnose.trainer.transfers.selection import pairer_for
from streetnose.trainer.transfers.sniff_default import SniffDefault
from streetnose.trainer.transfers.stream_default import StreamDefault
from streetnose.trainer.transfers.stream_pairs import StreamPairer
from streetnose.trainer.transfers.verdict import verdict

METHODS = ("prior", "svr", "ds", "pds", "sst", "osc", "slope-bias", "fresh")
_NEED_NO_MASTER = ("prior", "slope-bias", "fresh")
_STUDY = 0.85  # of the work


@dataclass(frozen=True)
class Transfer:
    """A unit's model. `status` is "ok", or says in a few words what the notes explain."""

    model: Model
    samples: list[str]
    expected_error: float
    status: str
    notes: list[str]


def transfer(
    model: ModelSource, unit: Data, master: Data | None = None, **options: Any
) -> Transfer:
    """What `streetnose transfer` does for one unit. The options are those of `transfer_fleet`."""
    (outcome,) = transfer_fleet(model, {"unit": unit}, master, **options).values()
    if isinstance(outcome, StreetnoseError):
        raise outcome
    return outcome


def transfer_fleet(
    model: ModelSource,
    units: Mapping[str, Data],
    master: Data | None = None,
    *,
    target: str | None = None,
    reference: Source | None = None,
    samples: int | None = None,
    method: str = "prior",
    selector: str | None = None,
    pair_by: Sequence[str] | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    jobs: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
    **reading: Any,
) -> dict[str, Transfer | StreetnoseError]:
    """Each named unit's transfer, or the error that stopped it alone.

    `progress` is called with the share of the work that is done.
    """
    model, times = with_stages(model), ReadOptions(**reading)
    check_choice("method", method, METHODS)
    selector = selector or ("medoids" if method == "prior" else "kernel-spxy")
    if master is None and target is None and reference is None:
        raise StreetnoseError(
            "give --master, the master's data from the same air, or --target for true values"
        )
    if master is None and method not in _NEED_NO_MASTER:
        raise StreetnoseError(f"--method {method} needs pairs of samples; give --master")
    request = Request(
        samples,
        check_choice("selector", selector, SELECTORS),
        target,
        reference,
        tuple(pair_by or ()),
        Window.between(since, until, times),
        times,
    )
    with step("transferring", len(units), at_once=len(units) > 1) as own:

        def tell(share: float) -> None:
            own.done = share * len(units)
            progress(share)

        return _carry_all(_Job(model, master, request, method), units, jobs, tell)


def _carry_all(
    job: "_Job", units: Mapping[str, Data], jobs: int | None, progress: Callable[[float], None]
) -> dict[str, Transfer | StreetnoseError]:
    studies = for_each_unit(job.study, units, jobs, lambda share: progress(_STUDY * share))
    failures = {name: own for name, own in studies.items() if isinstance(own, StreetnoseError)}
    studied = {name: own for name, own in studies.items() if isinstance(own, _Study)}
    beliefs = {name: own.carried.belief for name, own in studied.items() if own.carried.belief}
    if len(beliefs) > 1:
        priors = fleet_priors(job.default.prior, list(beliefs.values()))
        for name, prior in zip(beliefs, priors, strict=True):
            studied[name] = replace(studied[name], fleet_prior=prior)
    finished = for_each_unit(
        job.finish, studied, jobs, lambda share: progress(_STUDY + (1 - _STUDY) * share)
    )
    return {name: failures.get(name) or finished[name] for name in units}


@dataclass(frozen=True)
class _Study:
    pairs: Pairs
    carried: Carried  # by the default method, from this unit's samples alone
    fleet_prior: Belief | None = None


class _Job:
    """Each unit is studied alone, and then finished in the light of the others."""

    def __init__(self, model: Model, master: Data | None, request: Request, method: str) -> None:
        self._model, self._method = model, method
        self.default = SniffDefault(model) if model.instants else StreamDefault(model)
        self._pairer = pairer_for(model, master, request)
        if isinstance(self._pairer, StreamPairer):
            self._pairer.check_master()

    def study(self, unit: Data) -> _Study:
        pairs = self._pairer.pair(unit)
        return _Study(pairs, self.default.carry(pairs))

    def finish(self, study: _Study) -> Transfer:
        pairs, carried, prior = study.pairs, study.carried, study.fleet_prior
        if self._method != "prior":
            from streetnose.trainer.transfers.comparison import Comparison

            library = self._pairer.master_features()
            carried = Comparison(self._model, pairs, carried, library).carry(self._method)
        elif prior:
            carried = self.default.carry(pairs, prior)
        model = to_model(self._model, carried, pairs, self._method)
        status, notes = verdict(self._model, carried, pairs, self._method)
        expected = model.header["transfer"]["expected_error"]
        return Transfer(model, pairs.names, expected, status, pairs.notes + carried.notes + notes)
