"""A bare paho subscriber, which only counts. It ends after so many messages."""

import sys

from paho.mqtt.client import CallbackAPIVersion, Client

port, left = map(int, sys.argv[1:])


def count(client: Client, _data: object, _message: object) -> None:
    global left
    left -= 1
    if not left:
        print("done", flush=True)
        client.disconnect()


client = Client(CallbackAPIVersion.VERSION2)
client.on_message, client.on_subscribe = count, lambda *_: print("ready", flush=True)
client.connect("127.0.0.1", port)
client.subscribe("streetnose/+/readings", qos=1)
client.loop_forever()
