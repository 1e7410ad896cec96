"""Many simulated nodes, each on its own connection, which publish and answer backfill requests.

They speak just enough MQTT by hand, since a thousand paho clients would be the slowest part.
"""

import json
import selectors
import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from functools import lru_cache

from streetnose.protocol.messages import format_time
from streetnose.trainer.simulate.broker import HOST

_spelled = lru_cache(2**16)(format_time)


def payload(node, seq, start):
    """A node with one model and six channels. Its values follow from its name and number."""
    salt = (seq * 7919 + sum(node.encode()) * 104729) % 1000003
    return (
        f'{{"version":1,"node":"{node}","outbox":"3f9c0a6b5d1e8247","seq":{seq},'
        f'"time":"{_spelled(start + 60 * seq)}","clock_synced":true,'
        f'"no2_ppb":{10 + salt % 9}.{salt % 99999:05},"no2_uncertainty":2.{salt % 999:03},'
        '"no2_quality":"ok","no2_model":"15ac93292ff7","raw_quality":"ok","raw_saturated":"",'
        f'"temperature":18.{salt:07},"humidity":61.{salt:07},"no2_we_mv":231.{salt % 999983:06},'
        f'"no2_aux_mv":228.{salt % 99991:06},"ox_we_mv":240.{salt:06},"ox_aux_mv":236.{salt:06}}}'
    ).encode()


def _text(text):
    return struct.pack("!H", len(text)) + text.encode()


def _packet(kind, body):
    size = len(body)
    return bytes([kind, size] if size < 128 else [kind, size % 128 + 128, size // 128]) + body


class _Node:
    def __init__(self, name):
        self.name, self.made, self.link, self.heard = name, 0, None, b""

    def publication(self, leaf, content, retain=False):
        return _packet(0x32 + retain, _text(f"streetnose/{self.name}/{leaf}") + b"\0\1" + content)

    def health(self):
        held = [{"id": "3f9c0a6b5d1e8247", "first": 1, "last": self.made}] * bool(self.made)
        health = {"version": 1, "node": self.name, "backlog": 0, "outboxes": held}
        return self.publication("health", json.dumps(health).encode(), True)

    def requests(self, received):
        self.heard += received
        while len(self.heard) >= 4:
            head = 2 + self.heard[1] // 128
            end = head + self.heard[1] % 128 + (128 * self.heard[2] if head == 3 else 0)
            if len(self.heard) < end:
                return
            packet, self.heard = self.heard[:end], self.heard[end:]
            if packet[0] == 0x30:
                yield json.loads(packet[packet.index(b"{", head + 2) :])["ranges"]


class Crowd:
    """Like a node, each makes its readings whether or not the broker is there."""

    def __init__(self, port, nodes, readings, rate):
        self.nodes = [_Node(f"node{number:04}") for number in range(nodes)]
        self.start = int(time.time()) - 60 * (readings + 1)
        self.resent, self.done = 0, threading.Event()
        self._port, self._readings, self._rate = port, readings, rate
        self._selector, self._stop = selectors.DefaultSelector(), threading.Event()
        self._owed = deque()
        self._thread = threading.Thread(target=self._run)
        self._connect()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        for node in self.nodes:
            self._drop(node)

    def _run(self):
        began, made, total = time.monotonic(), 0, self._readings * len(self.nodes)
        while not self._stop.is_set():
            due = min(total, made + 1000, int((time.monotonic() - began) * self._rate))
            for number in range(made, due):
                node = self.nodes[number % len(self.nodes)]
                node.made += 1
                self._send_reading(node, node.made)
            made = due
            if made == total and not self.done.is_set():
                for node in self.nodes:
                    self._send(node, node.health())
                self.done.set()
            for _ in range(min(len(self._owed), 50)):
                self._send_reading(*self._owed.popleft())
                self.resent += 1
            self._listen(0.01 if self._rate < 1e5 or self.done.is_set() else 0)
            self._connect()

    def _listen(self, seconds):
        time.sleep(seconds)
        for key, _ in self._selector.select(0):
            node, received = key.data, b""
            with suppress(OSError):
                received = node.link.recv(65536)
            if not received:
                self._drop(node)
            for ranges in node.requests(received):
                wanted = {(node, seq) for first, last in ranges for seq in range(first, last + 1)}
                self._owed += sorted(wanted.difference(self._owed), key=lambda own: own[1])

    def _connect(self):
        for node in (own for own in self.nodes if own.link is None):
            try:
                node.link, node.heard = socket.create_connection((HOST, self._port)), b""
            except ConnectionError:
                return
            self._selector.register(node.link, selectors.EVENT_READ, node)
            hello = _packet(0x10, _text("MQTT") + b"\4\2\0\0" + _text(node.name))
            listen = _packet(0x82, b"\0\2" + _text(f"streetnose/{node.name}/in/backfill") + b"\0")
            self._send(node, hello + listen + node.health())

    def _send_reading(self, node, seq):
        self._send(node, node.publication("readings", payload(node.name, seq, self.start)))

    def _send(self, node, content):
        try:
            if node.link:
                node.link.sendall(content)
        except OSError:
            self._drop(node)

    def _drop(self, node):
        if node.link:
            self._selector.unregister(node.link)
            node.link.close()
        node.link, node.heard = None, b""
