"""The whole job on simulated data, with no hardware, network or installed broker."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streetnose.edge.linux.config import read_config
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer import (
    Operator,
    evaluate,
    inspect,
    keygen,
    save_model,
    save_onnx,
    train,
    transfer,
)
from streetnose.trainer.data.write import save_csv, save_sniffs
from streetnose.trainer.report.score_text import evaluation_text
from streetnose.trainer.report.text import training_text
from streetnose.trainer.simulate import simulate_colocation, simulate_odours
from streetnose.trainer.simulate.watch import watch_node, watched_node

Say = Callable[[str], None]

_SPLIT = "2024-05-11"
_SECOND_BOX_FROM = "2024-05-10"
_READINGS = 8 * 60 + 1  # a minute each, from midnight to the morning rush
_ELECTRODES = ("no2_we_mv", "no2_aux_mv", "ox_we_mv", "ox_aux_mv")
_VAPOURS, _SENSORS = 4, 8

_NODE_TOML = f"""\
node = "demo"
model = "no2.snm"

[mqtt]
broker = "mqtt://127.0.0.1:1883"

# Take this table out to read real chips.
[emulate]
log = "log.csv"
from = "{_SPLIT}"
speed = 600

[channels]
temperature = {{ chip = "sht4x", input = "temperature" }}
humidity = {{ chip = "sht4x", input = "humidity" }}
""" + "".join(
    f'{name} = {{ chip = "ads1115", input = {pin}, gain = 8, scale = 1000 }}\n'
    for pin, name in enumerate(_ELECTRODES)
)

# For the tutorial's week beside the reference.
_BARE_TOML = (
    _NODE_TOML.replace('model = "no2.snm"', 'period = "10m"\nsample_every = "10m"')
    .replace(_SPLIT, "2024-05-04")
    .replace("600", "1e6")
)

_NOSE_TOML = """\
node = "nose"
model = "odour.snm"

[mqtt]
broker = "mqtt://127.0.0.1:1883"

# Take this table out to use real chips and pins.
[emulate]
sniffs = "new-odours"
speed = 100

[sniff]
every = "5m"
sample_every = "1s"
pins = { pump = { pin = "D17" }, valve = { pin = "D27" } }
phases = [
    { name = "stabilise", duration = "30s", on = ["pump"] },
    { name = "expose", duration = "60s", on = ["pump", "valve"] },
    { name = "purge", duration = "110s", on = ["pump"] },
]

[channels]
""" + "".join(
    f's{n + 1} = {{ chip = "ads1115", address = {0x48 + n // 4:#x}, input = {n % 4} }}\n'
    for n in range(_SENSORS)
)


def run_demo(folder: Path, say: Say = print) -> None:
    """Leave the data, the models and the nodes' configurations in a folder that is new or empty."""
    _make_empty(folder)
    _street(folder, say)
    _odours(folder, say)
    _update(folder, say)


def show_town(folder: Path, port: int, say: Say = print) -> None:
    """Serve the dashboard of a simulated fleet, whose store is in the folder, until Ctrl-C."""
    from streetnose.trainer.dashboard.server import serve_dashboard
    from streetnose.trainer.simulate.town import NODES, running_town

    _make_empty(folder)
    say(f"Simulating a week of {len(NODES)} nodes. All data are simulated. Ctrl-C ends it.")
    with running_town(folder / "fleet.db"), suppress(KeyboardInterrupt):
        serve_dashboard(folder / "fleet.db", port=port, title="A simulated town")


def _make_empty(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise StreetnoseError(f"{folder} is not empty; name a new folder")
    except OSError as error:
        raise StreetnoseError(f"cannot make the folder {folder}: {error.strerror}") from None


def _street(folder: Path, say: Say) -> None:
    log, reference = folder / "log.csv", folder / "reference.csv"

    say("1. Simulate 14 days of a sensor box beside a reference station. All data are simulated.")
    (unit, second), station = simulate_colocation(days=14, units=2)
    save_csv(unit, log)
    save_csv(station.round(2), reference)

    say("\n2. Train on the first 10 days.\n")
    model = train(log, "no2", reference, until=_SPLIT).model
    say(training_text(inspect(model)))

    say("\n3. Evaluate on the last 4.\n")
    say(evaluation_text(evaluate(model, log, reference, since=_SPLIT)))

    say("\n4. Carry the model to a second box, which stood beside the first on day 10 only.\n")
    neighbour = save_csv(second.loc[_SECOND_BOX_FROM:], folder / "neighbour.csv")
    carried = transfer(model, neighbour, log, until=_SPLIT).model
    for label, own in (("the first box's model", model), ("the carried model", carried)):
        missed = evaluate(own, neighbour, reference, since=_SPLIT)["rmse"]
        say(f"  RMSE on its last 4 days with {label:<21}  {missed:6.2f} ppb")

    say("\n5. Export.\n")
    save_model(carried, folder / "neighbour.snm")
    for name, save in (("no2.snm", save_model), ("no2.onnx", save_onnx)):
        save(model, folder / name)
        say(f"  {name:<9} {(folder / name).stat().st_size / 1000:.0f} kB")

    say("\n6. Run a node on emulated chips, and subscribe to it through a broker on loopback.")
    say("   It replays 8 hours at full speed; every 60th reading is shown.\n")
    (folder / "node.toml").write_text(_NODE_TOML)
    (folder / "bare.toml").write_text(_BARE_TOML)

    def show(reading: dict[str, Any]) -> None:
        if reading["seq"] % 60 == 1:
            truth = station["no2_ppb"][reading["time"]]
            say(
                f"  {reading['time']}  NO2 {reading['no2_ppb']:5.1f} ± "
                f"{reading['no2_uncertainty']:.1f} ppb  {reading['no2_quality']:<10}  "
                f"(reference {truth:.1f})"
            )

    watch_node(folder / "node.toml", _READINGS, show)


def _odours(folder: Path, say: Say) -> None:
    say(f"\n7. Learn {_VAPOURS} vapours from sniffs by {_SENSORS} sensors.\n")
    sniffs = simulate_odours(16 * (_VAPOURS + 1), _VAPOURS + 1, _SENSORS, period=1.0)
    old, new = sniffs[: -_VAPOURS - 1], sniffs[-_VAPOURS - 1 :]
    old = old[old.labels["odour"] != new.labels["odour"].iloc[-1]]
    save_sniffs(new, folder / "new-odours")
    model = train(save_sniffs(old, folder / "odours"), "odour").model
    save_model(model, folder / "odour.snm")
    say(training_text(inspect(model)))

    say("\n8. Run a node's sniff cycle on new samples. The last vapour was never in training.\n")
    (folder / "nose.toml").write_text(_NOSE_TOML)

    def show(reading: dict[str, Any]) -> None:
        say(
            f"  {new.labels['odour'].iloc[reading['seq'] - 1]:<12} is taken for "
            f"{reading['odour']:<12} confidence {reading['odour_confidence']:4.0%}  "
            f"{reading['odour_quality']}"
        )

    watch_node(folder / "nose.toml", len(new), show)


def _update(folder: Path, say: Say) -> None:
    say("\n9. The second box runs the first one's model. Update it over MQTT while it runs.\n")
    config = read_config(folder / "node.toml")
    assert config.hardware.emulation
    emulation = config.hardware.emulation._replace(log=folder / "neighbour.csv")
    with TemporaryDirectory() as keys:
        key = Path(keys, "streetnose.key")
        hardware = config.hardware._replace(emulation=emulation)
        config = config._replace(public_key=keygen(key), hardware=hardware)
        with watched_node(config) as (broker, next_reading):
            readings = [next_reading()]
            operator = Operator(broker, key=key, timeout="60s", protocol="3.1.1")
            for label, model in (
                ("The odour model, by mistake", "odour.snm"),
                ("The carried model", "neighbour.snm"),
            ):
                (outcome,) = operator.deploy(folder / model, config.node)
                say(
                    f"  {label}: {outcome.state}" + f"\n    {outcome.detail}" * bool(outcome.detail)
                )
            while outcome.is_confirmed and readings[-1]["no2_model"] == readings[0]["no2_model"]:
                readings.append(next_reading())
    for reading in readings[-2:]:
        say(f"  reading {reading['seq']} came from model {reading['no2_model']}")
