"""The whole job on simulated data, with no hardware, network or installed broker."""

import json
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streetnose.edge.linux.config import Broker, read_config
from streetnose.edge.linux.node import run_node
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer import evaluate, inspect, save_model, save_onnx, train, transfer
from streetnose.trainer.data.write import save_csv
from streetnose.trainer.report.text import evaluation_text, training_text
from streetnose.trainer.simulate import simulate_colocation
from streetnose.trainer.simulate.broker import HOST, embedded_broker

_SPLIT = "2024-05-11"
_SECOND_BOX_FROM = "2024-05-10"
_READINGS = 8 * 60 + 1  # a minute each, from midnight to the morning rush
_ELECTRODES = ("no2_we_mv", "no2_aux_mv", "ox_we_mv", "ox_aux_mv")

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


def run_demo(folder: Path, say: Callable[[str], None] = print) -> None:
    """Leave the data, the models and a node.toml in a folder that is new or empty."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise StreetnoseError(f"{folder} is not empty; name a new folder")
    except OSError as error:
        raise StreetnoseError(f"cannot make the folder {folder}: {error.strerror}") from None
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
        say(f"  RMSE on its last 4 days with {label:<21}  {missed:5.2f} ppb")

    say("\n5. Export.\n")
    for name, save in (("no2.snm", save_model), ("no2.onnx", save_onnx)):
        save(model, folder / name)
        say(f"  {name:<9} {(folder / name).stat().st_size / 1000:.0f} kB")

    say("\n6. Run a node on emulated chips, and subscribe to it through a broker on loopback.")
    say("   It replays 8 hours at full speed; every 60th reading is shown.\n")
    (folder / "node.toml").write_text(_NODE_TOML)

    def show(payload: bytes) -> None:
        reading = json.loads(payload)
        truth = station["no2_ppb"][reading["time"]]
        say(
            f"  {reading['time']}  NO2 {reading['no2_ppb']:5.1f} ± {reading['no2_uncertainty']:.1f}"
            f" ppb  {reading['no2_quality']:<10}  (reference {truth:.1f})"
        )

    _watch_node(folder / "node.toml", show)


def _watch_node(path: Path, show: Callable[[bytes], None]) -> None:
    config, stop = read_config(path), threading.Event()
    arrivals: queue.Queue[bytes] = queue.Queue()
    subscriber = Client(CallbackAPIVersion.VERSION2)
    subscriber.on_subscribe = lambda *_: arrivals.put(b"")
    subscriber.message_callback_add(
        config.topics.readings, lambda _c, _d, m: arrivals.put(bytes(m.payload))
    )
    with embedded_broker() as port, ThreadPoolExecutor(1) as background:
        subscriber.connect(HOST, port)
        subscriber.subscribe(config.topics.readings, qos=1)
        subscriber.loop_start()
        try:
            arrivals.get(timeout=10)
            emulation = config.emulation and replace(config.emulation, speed=1e6)
            hurried = replace(config, broker=Broker(HOST, port, tls=False), emulation=emulation)
            node = background.submit(run_node, hurried, stop, _READINGS)
            for count in range(_READINGS):
                payload = arrivals.get(timeout=10)
                if count % 60 == 0:
                    show(payload)
        except queue.Empty:
            raise StreetnoseError("the demo's broker delivered no reading") from None
        finally:
            stop.set()
            subscriber.disconnect()
            subscriber.loop_stop()
        node.result()
