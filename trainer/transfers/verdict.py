"""Whether a transfer is good enough to use, and what to do if it is not."""

import numpy as np

from streetnose.protocol.model import Model
from streetnose.trainer.transfers.carried import Carried, own_error
from streetnose.trainer.transfers.master_check import is_strange_master
from streetnose.trainer.transfers.pairs import Pairs

# A transfer may add as much error as the master has, or this share of the target's spread.
_TOLERABLE = 0.4
_TOLERABLE_WRONG = 0.25  # a held-out sample is the only one of its kind, so this is a high guess
_NARROW = 0.2  # of the target's spread


def verdict(master: Model, carried: Carried, pairs: Pairs, method: str) -> tuple[str, list[str]]:
    findings = {}
    if carried.dead:
        findings["dead sensor"] = (
            f"{' and '.join(map(repr, carried.dead))} look{'s' * (len(carried.dead) == 1)} dead. "
            "The expected error allows for that, but repair the unit and transfer again"
        )
    if is_strange_master(master, pairs):
        findings["check master"] = (
            "the master's samples are unlike the model's training; "
            "check that --master is the unit that the model is for"
        )
    more = "samples" if master.instants else "hours"
    if carried.at_odds:
        findings["poor fit"] = (
            "the unit differs from the master by more than units do; check the labels, "
            "and that both had the same gas"
        )
    elif lack := _lack(master, carried, pairs):
        findings[f"needs more {more}"] = f"it needs more {more}: {lack}"
    elif carried.misfit > _tolerable(master):
        findings["poor fit"] = (
            "the samples themselves are missed badly; check the sensors, and that both had the "
            "same air" + ("" if method == "prior" else f", or try the default in place of {method}")
        )
    notes = list(findings.values())
    if pairs.master and np.array_equal(pairs.master.inputs, pairs.unit.inputs):
        findings["same as master"] = ""
        notes.append("the unit's samples are the master's own, so nothing was changed")
    return ", ".join(findings) or "ok", notes


def _tolerable(master: Model) -> float:
    if master.classes:
        return _TOLERABLE_WRONG + own_error(master)
    return max(own_error(master), float(_TOLERABLE * master.header["target"]["spread"]))


def _lack(master: Model, carried: Carried, pairs: Pairs) -> str | None:
    if len(np.unique(pairs.means(pairs.unit.inputs), axis=0)) < 3:
        return "fewer than 3 samples differ from each other"
    known = pairs.known[pairs.labelled]
    if master.classes:
        absent = [name for number, name in enumerate(master.classes) if number not in known]
        if len(known) and absent:
            return f"no sample is of the class {', '.join(absent)}"
        return (
            "many samples are misjudged when held out"
            if carried.misfit > _tolerable(master)
            else None
        )
    if master.instants and len(known) and known.std() < _NARROW * master.header["target"]["spread"]:
        return "the samples cover a narrow range of concentrations"
    if carried.doubt > _tolerable(master) >= carried.misfit and not master.instants:
        return (
            "the samples cover too little of the air and the weather; a day and a night usually do"
        )
    return None
