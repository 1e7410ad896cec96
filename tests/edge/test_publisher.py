import socket

from streetnose.edge.linux.config import Broker
from streetnose.edge.linux.publisher import Publisher
from streetnose.protocol.topics import Topics
from streetnose.trainer.simulate.broker import HOST

from support import PATIENCE


def forward(source, sink):
    """Pass on one burst of bytes."""
    sink.sendall(source.recv(4096))


def test_a_dead_sessions_will_cannot_follow_the_next_online(broker):
    """The node's side of the link drops while the broker's stays open, as when Wi-Fi fails."""
    status = broker.subscribe("status")
    with socket.create_server((HOST, 0)) as relay:
        relay.settimeout(PATIENCE)
        publisher = Publisher(Broker(HOST, relay.getsockname()[1], tls=False), Topics("kerb"))
        publisher.start()
        sessions = []
        for _ in range(2):
            sessions.append(socket.create_connection((HOST, broker.port), timeout=10))
            with relay.accept()[0] as node:
                forward(node, sessions[-1])  # CONNECT
                forward(sessions[-1], node)  # CONNACK
                forward(node, sessions[-1])  # online
                forward(sessions[-1], node)  # PUBACK
    publisher.close(0)
    with sessions[0] as dead, sessions[1]:
        assert status(1) == ["online"]
        assert dead.recv(4096) == b""  # the broker has ended it, so its will is spent
        assert broker.subscribe("status")(1) == ["online"]
