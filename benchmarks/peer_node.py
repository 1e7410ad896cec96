"""The node that a user would otherwise write, with numpy, onnxruntime, paho and the drivers.

It reads the same emulated chips once, predicts, publishes, and waits to be ended.
"""

import json
import os
import signal
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import paho.mqtt.client as mqtt
from adafruit_ads1x15.ads1115 import ADS1115
from adafruit_ads1x15.analog_in import AnalogIn
from adafruit_sht4x import SHT4x

from streetnose.edge.emulated.ads1x15 import EmulatedAds1x15
from streetnose.edge.emulated.bus import EmulatedBus
from streetnose.edge.emulated.sht4x import EmulatedSht4x

bus = EmulatedBus({0x48: EmulatedAds1x15(lambda _: 0.3), 0x44: EmulatedSht4x(lambda: (15, 60))})
converter, weather = ADS1115(bus, gain=8), SHT4x(bus)
session = onnxruntime.InferenceSession(sys.argv[1])
client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
if sys.argv[3:]:
    client.tls_set(sys.argv[3])
client.connect("127.0.0.1", int(sys.argv[2]))
client.loop_start()
row = [1000 * AnalogIn(converter, pin).voltage for pin in range(4)] + list(weather.measurements)
(value,) = session.run(None, {"X": np.array([row], dtype=np.float32)})
client.publish("streetnose/demo/readings", json.dumps({"no2_ppb": value.item()}), qos=1)
signal.pause()
