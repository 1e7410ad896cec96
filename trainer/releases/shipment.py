"""One release on its way to one node."""

from contextlib import suppress
from typing import Any, NamedTuple

from streetnose.protocol.backfill import MAX_SEQ
from streetnose.protocol.model_file import MALFORMED
from streetnose.protocol.release import (
    CONFIRMED,
    KEY,
    KEY_SLOT,
    MAX_COUNTER_JUMP,
    MODEL,
    REFUSED,
    REVERTED,
    SIGNATURE_BYTES,
    chunk_count,
    chunk_of,
    decode_manifest,
    digest,
    fingerprint,
    is_hex,
)
from streetnose.trainer.releases.desk import Desk
from streetnose.trainer.releases.keys import Key

SENT, QUEUED, SKIPPED = "sent", "queued", "skipped"

_MAX_SIGNINGS = 3
_MAX_AFTER = 16


class Outcome(NamedTuple):
    node: str
    state: str
    detail: str = ""
    model: str = ""  # the id of the one that the node says it runs

    @property
    def is_confirmed(self) -> bool:
        return self.state == CONFIRMED

    @property
    def is_final(self) -> bool:
        return self.state in (CONFIRMED, REFUSED, REVERTED, SKIPPED)


class Standing(NamedTuple):
    """A slot's latest release, as its node's health reports it. Anyone may have forged that."""

    counter: int = 0
    release: str = ""
    state: str = ""
    reason: str = ""


def standing(health: dict[str, Any], slot: str) -> Standing:
    with suppress(*MALFORMED):
        own = Standing(*(health["releases"][slot][key] for key in Standing._fields))
        is_counter = type(own.counter) is int and 0 <= own.counter < MAX_SEQ - MAX_COUNTER_JUMP
        if is_counter and is_hex(own.release, 32):
            return own._replace(state=str(own.state)[:20], reason=str(own.reason)[:500])
    return Standing()


def waiting_release(desk: Desk, topic: str) -> tuple[str, dict[str, Any]]:
    """The id and manifest of the release that the broker retains.

    An earlier key may have signed it, so it is not verified, and trusted no more than a report.
    """
    if content := desk.retained.get(topic):
        with suppress(*MALFORMED):
            return digest(content), decode_manifest(content[SIGNATURE_BYTES:])
    return "", {}


def refusal(health: dict[str, Any], release: str) -> str | None:
    with suppress(*MALFORMED):
        return str({own["release"]: own["reason"] for own in health["refusals"]}[release])[:500]
    return None


class Shipment:
    """`order` is the manifest, less the node and its place in the order of releases."""

    def __init__(self, node: str, order: dict[str, Any], content: bytes = b"") -> None:
        self.node, self._order, self._content = node, order, content
        self._signed = b""
        self._signings = 0
        self._signed_on = Standing()
        self._was_taken = False

    def send(self, desk: Desk, key: Key) -> None:
        """Sign it, and put it in the place of any that the broker retains."""
        topics, slot = desk.topics(self.node), self._order["slot"]
        leaf = f"{KEY_SLOT}-{fingerprint(key.public)}" if self._order["action"] == KEY else slot
        self._topic = topics.release(leaf)
        before = self._signed_on = standing(desk.health(self.node), slot)
        counter, after = before.counter, [before.release]
        # The node may take any of these first, or may have done so since its last report.
        for topic in desk.releases(self.node):
            waiting, manifest = waiting_release(desk, topic)
            if manifest.get("slot") != slot:
                continue
            if before.counter < manifest["counter"] < before.counter + MAX_COUNTER_JUMP // 2:
                counter = max(counter, manifest["counter"])
                after += [waiting, *(own for own in manifest["after"] if is_hex(own, 32))]
            if topic == self._topic:
                self._clear(
                    desk, waiting, len(manifest["chunks"]) if manifest["action"] == MODEL else 0
                )
        after = list(dict.fromkeys(after))[:_MAX_AFTER]
        place = {"node": topics.root, "counter": counter + 1, "after": after}
        self._signed = key.sign(place | self._order)
        self._signings += 1
        self.publish(desk)

    def publish(self, desk: Desk) -> None:
        """The chunks go first, so that they are there when the node looks."""
        topics, release = desk.topics(self.node), digest(self._signed)
        for number in range(chunk_count(len(self._content))):
            desk.retain(topics.chunk(release, number), chunk_of(self._content, number))
        desk.retain(self._topic, self._signed)

    def clear(self, desk: Desk) -> None:
        """One that the node did not accept must not pass later, as after a change of key."""
        if not self._was_taken and desk.retained.get(self._topic) == self._signed:
            desk.retain(self._topic, b"")
        self._clear(desk, digest(self._signed), chunk_count(len(self._content)))

    def outcome(self, desk: Desk, key: Key) -> Outcome:
        """A release that was signed on a stale or forged report is signed again."""
        health, release = desk.health(self.node), digest(self._signed)
        now = standing(health, self._order["slot"])
        if now.release == release:
            self._was_taken = True
            running = health.get(f"{self._order['slot']}_model") or ""
            return Outcome(self.node, now.state, now.reason, str(running)[:12])
        if self._was_taken and now.release:
            return Outcome(self.node, REFUSED, "another release has followed it")
        if (reason := refusal(health, release)) is not None:
            if now[:2] == self._signed_on[:2] or self._signings >= _MAX_SIGNINGS:
                return Outcome(self.node, REFUSED, reason)
            self.send(desk, key)
        if desk.is_online(self.node):
            return Outcome(self.node, SENT)
        absence = "it is offline" if health else "it has never been heard of"
        return Outcome(self.node, QUEUED, f"{absence}; the broker keeps the release for it")

    def _clear(self, desk: Desk, release: str, count: int) -> None:
        for number in range(count):
            desk.retain(desk.topics(self.node).chunk(release, number), b"")
