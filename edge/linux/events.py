"""What an MQTT connection brings. Unlike the connection, this needs no paho."""

from typing import NamedTuple

ANSWER_SECONDS = 10.0


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    number: int = 0  # to acknowledge it by, in a session


class Receipt(NamedTuple):
    """Of a publication or a subscription. Only MQTT 5 gives a refusal for a publication."""

    number: int
    refusal: str | None
