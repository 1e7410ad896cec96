"""Delay and false alarms of the drift detector on simulated fleets, beside two 3-sigma rules."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tables import print_table

from streetnose.trainer.drift import drift_text, find_drift, read_fleet
from streetnose.trainer.simulate.streets import drifted, simulate_streets

# The thresholds were set on seeds from 100.
SEEDS, DRIFTING, ONSET, WATCHED = range(10), 4, 30, 30
METHODS = ("streetnose", "Own past", "Across nodes")
DRIFTS = {
    **{f"Offset {size:+}, step": {"offset": size} for size in (3, 5, 10, -10)},
    **{f"Offset {size:+}, ramp": {"offset": size, "ramp_days": WATCHED} for size in (10, 20)},
    **{f"Gain {size}, step": {"gain": size} for size in (0.85, 0.7, 0.5, 1.3)},
    **{f"Gain {size}, ramp": {"gain": size, "ramp_days": WATCHED} for size in (0.5, 1.5)},
}
EPISODES = (35, 55, 75)
HEALTHY = {
    "NO2, 30 nodes": {},
    "NO2, 30 nodes, episodes": {"episodes": EPISODES},
    "O3, 30 nodes, episodes": {"episodes": EPISODES, "gas": "o3"},
    "NO2, 4 nodes, episodes": {"episodes": EPISODES, "nodes": 4},
}


def flags(fleet: pd.DataFrame, first: int) -> dict[str, np.ndarray]:
    """Each method's flags by day and node, from the end of day `first` on. NaN is unjudged."""
    ours = [
        {own.node: own.is_flagged for own in find_drift(fleet[: 24 * days])}
        for days in range(first, len(fleet) // 24 + 1)
    ]
    weekly = fleet.sub(fleet.median(axis=1), axis=0).resample("D").mean().rolling(7).mean()
    past = weekly.shift(7).expanding(14)
    across = weekly.sub(weekly.mean(axis=1), axis=0).div(weekly.std(axis=1), axis=0)
    sigmas = ((weekly - past.mean()) / past.std(), across)
    peers = [(own.abs() > 3).where(own.notna())[first - 1 :] for own in sigmas]
    tables = (pd.DataFrame(ours)[fleet.columns], *peers)
    return {name: table.to_numpy(float) for name, table in zip(METHODS, tables, strict=True)}


def detection(drift: dict) -> list[str]:
    delays, gains = {name: [] for name in METHODS}, []
    for seed in SEEDS:
        fleet = simulate_streets(days=ONSET + WATCHED, seed=seed)
        faulty = fleet.columns[:DRIFTING]
        fleet[faulty] = fleet[faulty].apply(drifted, day=ONSET, **drift)
        for name, flagged in flags(fleet, ONSET).items():
            # A flag that was up before the drift has not caught it.
            firsts = (flagged[:, :DRIFTING] == 1).argmax(axis=0)
            delays[name] += list(firsts[firsts > 0])
        gains += [own.gain for own in find_drift(fleet) if own.node in faulty and own.gain]
    cells = [
        f"{len(own) / len(SEEDS) / DRIFTING:.0%}" + (f", {np.median(own):g} d" if own else "")
        for own in delays.values()
    ]
    return [*cells, "{:.2f} to {:.2f}".format(*np.quantile(gains, [0.1, 0.9])) if gains else ""]


def false_alarms(world: dict) -> list[str]:
    alarms, months = dict.fromkeys(METHODS, 0), dict.fromkeys(METHODS, 0.0)
    for seed in range(30 if "nodes" in world else 10):
        for name, flagged in flags(simulate_streets(days=90, seed=seed, **world), 7).items():
            # A flag that returns within a week is the same alarm.
            lately = pd.DataFrame(flagged).shift().rolling(7, min_periods=1).max() == 1
            alarms[name] += int(((flagged == 1) & ~lately.to_numpy()).sum())
            months[name] += np.isfinite(flagged).sum() / 30
    return [f"{alarms[name] / months[name]:.3f} ({alarms[name]})" for name in METHODS]


def main() -> None:
    print_table(
        ["Drift: caught, median delay", *METHODS, "Gain reported"],
        [[name, *detection(drift)] for name, drift in DRIFTS.items()],
    )
    print_table(
        ["False alarms per node and month (count)", *METHODS],
        [[name, *false_alarms(world)] for name, world in HEALTHY.items()],
    )
    fleet, started = simulate_streets(1000, 365), time.perf_counter()
    flagged = sum(own.is_flagged for own in find_drift(fleet))
    print(
        f"1,000 healthy nodes by a year: {time.perf_counter() - started:.1f} s, {flagged} flagged"
    )
    for path in Path(os.environ.get("STREETNOSE_DATA", "")).glob("amsterdam/*.csv"):
        print(f"\n{drift_text(find_drift(read_fleet(path, nodes=['waag_*'])))}")


if __name__ == "__main__":
    main()
