"""Every command on files, and its Python call, on simulated input of three sizes."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tables import print_table
from timing import figure, metered, seconds_of

from streetnose import trainer
from streetnose.trainer.data.write import save_csv, save_sniffs
from streetnose.trainer.simulate import simulate_colocation, simulate_odours, simulate_sniffs

# The work, its command, and its Python call. Each maker writes its input into the current folder.
Case = tuple[str, str, Callable[[], object]]
# The work, the seconds of its command and of its call if it has one, and the command's peak MB.
Result = tuple[str, float, float | None, float]


def a_log(days: int) -> Iterator[Case]:
    (log, other), station = simulate_colocation(days, units=2, seed=900 + days)
    save_csv(log, Path("log.csv"))
    save_csv(other, Path("unit.csv"))
    hours = station.resample("h").mean().round(2)
    save_csv(hours, Path("station.csv"))
    # A report takes only what lies after training.
    save_csv(log.shift(days, "D"), Path("later.csv"))
    save_csv(hours.shift(days, "D"), Path("later-station.csv"))
    del log, other, station
    yield (
        "`train`",
        "train log.csv --reference station.csv --target no2 -o m.snm",
        lambda: trainer.train("log.csv", "no2", "station.csv"),
    )
    yield "`predict`", "predict m.snm log.csv", lambda: trainer.predict("m.snm", "log.csv")
    yield (
        "`transfer`",
        "transfer m.snm --master log.csv --unit unit.csv --samples 24 -o u.snm",
        lambda: trainer.transfer("m.snm", "unit.csv", "log.csv", samples=24),
    )
    yield (
        "`evaluate`",
        "evaluate u.snm unit.csv --reference station.csv",
        lambda: trainer.evaluate("u.snm", "unit.csv", "station.csv"),
    )
    yield (
        "`evaluate --report`",
        "evaluate m.snm later.csv --reference later-station.csv --report r.html",
        lambda: trainer.evaluate("m.snm", "later.csv", "later-station.csv", report="r.html"),
    )
    yield (
        "`select`",
        "select m.snm log.csv --samples 10",
        lambda: trainer.select("m.snm", "log.csv", 10),
    )
    yield "`convert`", "convert log.csv", lambda: trainer.convert("log.csv")
    yield from a_model()


def a_model() -> Iterator[Case]:
    yield "`inspect`", "inspect m.snm", lambda: trainer.inspect("m.snm")
    yield (
        "`export`",
        "export m.snm --onnx m.onnx",
        lambda: trainer.save_onnx(trainer.load_model("m.snm"), "m.onnx"),
    )
    yield "`bundle`", "bundle m.snm -o board", lambda: trainer.bundle("m.snm", "board")


def sniffs(target: str, master: trainer.Sniffs, unit: trainer.Sniffs) -> Iterator[Case]:
    save_sniffs(master, Path("master"))
    save_sniffs(unit, Path("unit"))
    yield (
        "`train`",
        f"train master --target {target} -o m.snm",
        lambda: trainer.train("master", target),
    )
    yield "`predict`", "predict m.snm unit", lambda: trainer.predict("m.snm", "unit")
    yield (
        "`transfer`",
        "transfer m.snm --master master --unit unit --samples 10 -o u.snm",
        lambda: trainer.transfer("m.snm", "unit", "master", samples=10),
    )
    yield "`evaluate`", "evaluate u.snm unit", lambda: trainer.evaluate("u.snm", "unit")
    yield (
        "`evaluate --report`",
        "evaluate m.snm unit --report r.html",
        lambda: trainer.evaluate("m.snm", "unit", report="r.html"),
    )
    yield (
        "`select`",
        "select m.snm master --samples 10 --selector kernel-spxy",
        lambda: trainer.select("m.snm", "master", 10, selector="kernel-spxy"),
    )
    yield from a_model()


def concentrations(count: int) -> Iterator[Case]:
    return sniffs("no2", *simulate_sniffs(count, seed=900 + count))


def odours(count: int, channels: int = 8, period: float = 1.0) -> Iterator[Case]:
    both = simulate_odours(2 * count, 5, channels, period=period, seed=900 + count)
    return sniffs("odour", both[:count], both[count:])


def a_fleet(count: int) -> Iterator[Case]:
    (log, *others), station = simulate_colocation(7, units=1 + count, seed=900 + count)
    save_csv(log, Path("log.csv"))
    save_csv(station.resample("h").mean().round(2), Path("station.csv"))
    units = {f"n{n}": save_csv(own, Path(f"n{n}.csv")) for n, own in enumerate(others)}
    trainer.save_model(trainer.train("log.csv", "no2", "station.csv").model, "m.snm")
    files = " ".join(map(str, paths := list(units.values())))
    yield (
        "`transfer`",
        f"transfer m.snm --master log.csv --unit {files} -o models",
        lambda: trainer.transfer_fleet("m.snm", units, "log.csv"),
    )
    yield (
        "`evaluate`",
        f"evaluate models {files} --reference station.csv",
        lambda: trainer.evaluate("models", paths, "station.csv"),
    )


INPUTS = {
    "Minutes for 3 days, a year, a decade": (a_log, (3, 365, 3650)),
    "20, 200, 2,000 sniffs of a concentration": (concentrations, (20, 200, 2000)),
    "20, 200, 2,000 sniffs of odours": (odours, (20, 200, 2000)),
    "The same of 16 by 2,000": (partial(odours, channels=16, period=0.1), (20, 200, 2000)),
    "3, 30, 300 units for a week": (a_fleet, (3, 30, 300)),
}


def print_sizes(title: str, results: Iterable[Result]) -> None:
    """Each work comes once for each size, the largest last."""
    figures = defaultdict(list)
    for work, *own in results:
        figures[work].append(own)
    rows = [
        [work, *(", ".join(figure(n, 2) for n in own if n) for own in times), f"{peaks[-1]:,.0f}"]
        for work, runs in figures.items()
        for *times, peaks in [zip(*runs, strict=True)]
    ]
    print_table([title, "Command, s", "Python, s", "Peak MB"], rows)


def at_each_size(make: Callable[[int], Iterator[Case]], sizes: Sequence[int]) -> Iterator[Result]:
    for size in sizes:
        with TemporaryDirectory() as scratch, chdir(scratch):
            for work, line, call in make(size):
                seconds, peak = metered(line, Path(scratch))
                if size == sizes[0]:
                    call()  # for its imports
                yield work, seconds, seconds_of(call), peak


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for title, (make, sizes) in INPUTS.items():
        print_sizes(title, at_each_size(make, sizes))
