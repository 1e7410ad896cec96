"""Messages that have been checked, and wait to be stored together."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated, Any, NamedTuple

import msgspec

from streetnose.edge.linux.events import Message
from streetnose.protocol.backfill import MAX_SEQ, decode_answer, is_outbox_id, is_seq
from streetnose.protocol.messages import ENVELOPE, MESSAGE_VERSION, RAW
from streetnose.protocol.model_file import MALFORMED
from streetnose.protocol.topics import OFFLINE, ONLINE, Topics
from streetnose.trainer.fleet.gaps import Runs
from streetnose.trainer.fleet.layout import slots_of

MAX_MESSAGE_BYTES = 64 * 1024
MAX_FIELDS, MAX_NAME = 500, 128
MALFORMED_ONES, OVERSIZED, FOREIGN = "malformed", "oversized", "foreign"

OutboxKey = tuple[str, str]  # the node and the id
Count = Annotated[int, msgspec.Meta(ge=0, lt=MAX_SEQ)]

_ENVELOPE = len(ENVELOPE)
_Whole = Annotated[int, msgspec.Meta(gt=-(2**63), lt=2**63 - 1)]
_flat = msgspec.json.Decoder(dict[str, float | _Whole | str | bool | None]).decode
_is_outbox_id = lru_cache(2**14)(is_outbox_id)


class Layout(NamedTuple):
    id: int
    fields: str  # as JSON, less the envelope
    slots: list[tuple[str, int, int, int, int]]  # a name; its value, uncertainty, quality, model
    raw_quality: int


# The seq, the time, whether the clock was synchronised, and the rest. A plain tuple is quickest.
Arrival = tuple[int, int, bool, Layout, list[Any], Message]


class Held(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{1,32}\Z")]
    last: Count


class Release(msgspec.Struct):
    state: str
    reason: str


class Health(msgspec.Struct):
    node: str
    backlog: Count
    lost: Count = 0
    on_request: bool = False
    problems: list[str] = []
    outboxes: Annotated[list[Held], msgspec.Meta(max_length=100)] = []
    releases: dict[str, Release] = {}


class _ForeignError(ValueError):
    """It is of another node than its topic, or of another version."""


class Batch:
    def __init__(self) -> None:
        self.readings: defaultdict[OutboxKey, list[Arrival]] = defaultdict(list)
        self.reached: dict[OutboxKey, int] = {}
        self.gone: defaultdict[OutboxKey, Runs] = defaultdict(list)
        self.notices: dict[tuple[str, str], str] = {}
        self.skipped: Counter[str] = Counter()
        self.complaint = ""  # about the last that was skipped

    def add(self, message: Message) -> None:
        try:
            node, leaf = _place(message.topic)
            if len(message.payload) > MAX_MESSAGE_BYTES:
                self._skip(OVERSIZED, message, f"it is over {MAX_MESSAGE_BYTES} bytes")
            elif not message.payload:  # someone has cleared a retained message
                pass
            elif leaf in ("readings", "state"):
                self._add_reading(node, message)
            else:
                self._add_notice(node, leaf, message.payload)
        except _ForeignError as error:
            self._skip(FOREIGN, message, error)
        except (*MALFORMED, msgspec.MsgspecError) as error:
            self._skip(MALFORMED_ONES, message, error)

    def _add_reading(self, node: str, message: Message) -> None:
        fields = _flat(message.payload)
        layout = _layout(tuple(fields))
        values: list[Any] = [*fields.values()]
        version, named, outbox, seq, time, is_synced = values[:_ENVELOPE]
        if named != node or version != MESSAGE_VERSION:
            raise _ForeignError("it names another node, or has another version")
        if not (is_seq(seq) and _is_outbox_id(outbox) and type(is_synced) is bool):
            raise ValueError("its outbox, seq or clock_synced is wrong")
        arrival = (seq, _seconds(time), is_synced, layout, values[_ENVELOPE:], message)
        self.readings[node, outbox].append(arrival)

    def _add_notice(self, node: str, leaf: str, payload: bytes) -> None:
        if leaf == "backfill":
            outbox, gone = decode_answer(payload)
            self.gone[node, outbox] += gone.runs
            return
        if leaf == "health":
            health = msgspec.json.decode(payload, type=Health)
            if health.node != node:
                raise _ForeignError("it names another node")
            self.reached |= {(node, own.id): own.last for own in health.outboxes}
        elif leaf != "status" or payload.decode() not in (ONLINE, OFFLINE):
            raise ValueError("it is no status")
        self.notices[node, leaf] = payload.decode()

    def _skip(self, reason: str, message: Message, cause: object) -> None:
        self.skipped[reason] += 1
        self.complaint = f"on {message.topic[:200]!r}: {str(cause)[:200]!r}"


@lru_cache(2**14)
def _place(topic: str) -> tuple[str, str]:
    *_, node, leaf = topic.split("/")
    try:
        return Topics(node).node, leaf
    except ValueError as error:
        raise _ForeignError(error) from None


@lru_cache(2**12)
def _seconds(time: str) -> int:
    moment = datetime.fromisoformat(time)
    if moment.tzinfo is None or not 1970 <= moment.year < 2200:
        raise ValueError("its time has no zone, or is out of range")
    return int(moment.timestamp())


@lru_cache(256)
def _layout(keys: tuple[str, ...]) -> Layout:
    envelope, own = keys[:_ENVELOPE], keys[_ENVELOPE:]
    if envelope != ENVELOPE:
        raise ValueError("it is no reading")
    if len(own) > MAX_FIELDS or not all(len(key) <= MAX_NAME and key.isprintable() for key in own):
        raise ValueError("it has too many fields, or a name that is too long or not printable")
    text = msgspec.json.encode(own)
    slots = [(slot.value, *(own.index(key) for key in slot[1:5])) for slot in slots_of(own)]
    number = int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True)
    return Layout(number, text.decode(), slots, own.index(RAW[0]) if RAW[0] in own else -1)  # type: ignore[arg-type]
