"""Check a node from its configuration to its broker, and say how to mend what is wrong."""

import json
import logging
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from streetnose.edge.core.station import BaseStation
from streetnose.edge.linux.channel_checks import check_channels
from streetnose.edge.linux.clock import SystemClock, boot_id
from streetnose.edge.linux.config import NodeConfig, read_config
from streetnose.edge.linux.connection import Connection, connect
from streetnose.edge.linux.delivery.database import FAULTS
from streetnose.edge.linux.delivery.folder import MIN_FREE_BYTES, InUseError, OutboxFolder
from streetnose.edge.linux.delivery.outbox_file import OutboxFile
from streetnose.edge.linux.events import ANSWER_SECONDS, Message
from streetnose.edge.linux.findings import FAIL, OK, WARN, Finding
from streetnose.edge.linux.home_assistant import discovery_topic
from streetnose.edge.linux.models import load_predictor
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.room import free_bytes, nearest_existing
from streetnose.edge.linux.stations import sniff_station, stream_station
from streetnose.edge.linux.updates.ledger import Ledger
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import format_time
from streetnose.protocol.release import fingerprint

_WORN = "If this happens again, replace the card"
_ECHO_SECONDS = 2.0
_PROGRESS_READINGS = 100_000
_BYTES_A_READING = 1024  # one page, which is generous


def examine(path: Path) -> Iterator[Finding]:
    """It publishes no reading, switches no pin, and leaves a running node alone."""
    logging.disable(logging.WARNING)
    try:
        config = read_config(path)
        sniff = config.hardware.sniff
        station: BaseStation = sniff_station(config, sniff) if sniff else stream_station(config)
    except StreetnoseError as error:
        yield Finding(FAIL, "configuration", str(error))
        return
    yield Finding(OK, "configuration", f"{path} describes the node {config.node}")
    yield from _secrets(config, path)
    yield from _models(config, station)
    folder, is_running = OutboxFolder(config.state_folder), False
    try:
        yield from _disk(config, folder)
    except InUseError:
        is_running = True
    if is_running:
        yield Finding(WARN, "bus", "the node is running; stop it to have its channels checked")
    else:
        yield from check_channels(config.hardware, [own.model for own in station.predictors])
    folder.release()
    yield _clock()
    yield from _broker(config)


def show(findings: Iterable[Finding], as_json: bool) -> bool:
    """Say whether nothing failed."""
    seen = []
    for finding in findings:
        seen.append(finding)
        if not as_json:
            print(f"{finding.verdict:<4}  {finding.subject}: {finding.text}", flush=True)
    if as_json:
        print(json.dumps([finding._asdict() for finding in seen], indent=2))
    return all(finding.verdict != FAIL for finding in seen)


def _secrets(config: NodeConfig, path: Path) -> Iterator[Finding]:
    broker = config.broker
    for secret in (path if broker.password else None, broker.key_file or broker.cert_file):
        if secret and secret.exists() and secret.stat().st_mode & 0o004:
            yield Finding(WARN, "secrets", f"anyone here can read {secret}; run chmod 600 on it")
    if broker.password and not broker.tls:
        yield Finding(WARN, "secrets", "the password crosses the network as it is; use mqtts://")


def _models(config: NodeConfig, station: BaseStation) -> Iterator[Finding]:
    ledger = Ledger(config.models_folder, Problems())
    deployed = [ledger.folder / own.files[-1] for own in ledger.records.values() if own.files]
    if key := ledger.trusted_key(config.public_key):
        yield Finding(OK, "updates", f"the node trusts the key {fingerprint(key)}")
    else:
        yield Finding(OK, "updates", "the node takes none, since [updates] has no `public_key`")
    if not (config.models or deployed):
        yield Finding(OK, "model", "there is none yet, so the node publishes its channels only")
    for path in (*config.models, *deployed):
        try:
            predictor = load_predictor(path, None if path in deployed else config.engine)
            replaced = predictor.model.slot if path in deployed else None
            others = [own for own in station.predictors if own.model.slot != replaced]
            station.use([*others, predictor])
        except StreetnoseError as error:
            yield Finding(FAIL, "model", str(error))
            continue
        model, origin = predictor.model, ", which was deployed," * (path in deployed)
        yield Finding(
            OK, "model", f"{model.id} for {model.slot}{origin} reproduces its check vectors"
        )


def _disk(config: NodeConfig, folder: OutboxFolder) -> Iterator[Finding]:
    path = folder.path
    try:
        free, needed = free_bytes(path), MIN_FREE_BYTES + config.kept_readings * _BYTES_A_READING
        nearest = nearest_existing(path)
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise OSError(f"cannot write into {nearest}")
        room = f"{free / 1e6:.0f} MB are free for {path}, which needs up to {needed / 1e6:.0f}"
        if free < needed:
            yield Finding(FAIL if free < MIN_FREE_BYTES else WARN, "disk", f"{room}; make room")
        else:
            yield Finding(OK, "disk", room)
        if path.exists():
            folder.claim()
            yield from (_outbox(own, outbox_id) for _, outbox_id, own in folder.listing())
            for own in path.glob("*.corrupt"):
                yield Finding(WARN, "outbox", f"{own} was set aside; delete it. {_WORN}")
    except OSError as error:
        yield Finding(FAIL, "disk", f"{error}; mend that, or set `folder` in [outbox]")


def _outbox(path: Path, outbox_id: str) -> Finding:
    try:
        file = OutboxFile.open(path, outbox_id, boot_id())
        try:
            whole = _count_whole(file)
        finally:
            file.close()
    except (*FAULTS, StreetnoseError) as error:
        return Finding(WARN, "outbox", f"{path}: {error}; the node will start another")
    held = file.last - file.first + 1
    text = f"{outbox_id} holds {held} readings, and {file.unsent.count()} are unsent"
    if file.is_damaged:
        fate = "The node sends the rest, and removes the file when they expire"
        return Finding(WARN, "outbox", f"{text}; {held - whole} are damaged. {fate}. {_WORN}")
    return Finding(OK, "outbox", text)


def _count_whole(file: OutboxFile) -> int:
    numbers, whole = range(file.first, file.last + 1), 0
    for done, seq in enumerate(numbers, 1):
        whole += bool(file.get(seq))
        if not done % _PROGRESS_READINGS:
            print(f"checking the outbox, {done / len(numbers):.0%}", file=sys.stderr)
    return whole


def _clock() -> Finding:
    now = format_time(time.time())
    if SystemClock(threading.Event()).is_synced():
        return Finding(OK, "clock", f"it is synchronised, at {now}")
    cure = "run `sudo timedatectl set-ntp true`, and let UDP port 123 through"
    return Finding(WARN, "clock", f"it says {now}, but is not synchronised; {cure}")


def _broker(config: NodeConfig) -> Iterator[Finding]:
    broker, topics = config.broker, config.topics
    try:
        connection = connect(broker, broker.tls_context(), f"doctor{os.urandom(8).hex()}")
        try:
            refusal = _round_trip(connection, topics.probe)
        finally:
            connection.close()
    except (ConnectionError, StreetnoseError) as error:
        yield Finding(FAIL, "broker", f"{broker.address}: {error}")
        return
    needs = f"read and write {topics.root}/#"
    if config.home_assistant:
        needs += f", and write {discovery_topic(config.home_assistant, topics)}"
    if refusal:
        cure = f"its access list must let the node {needs}"
        yield Finding(FAIL, "broker", f"{broker.address}, {topics.probe}: {refusal}; {cure}")
    else:
        how = f"MQTT {connection.protocol} {'over verified TLS' if broker.tls else 'without TLS'}"
        text = f"{broker.address} takes and returns {topics.probe} by {how}. The node will {needs}"
        yield Finding(OK, "broker", text)


def _round_trip(connection: Connection, topic: str) -> str | None:
    """A broker grants a subscription that it forbids, so only an echo shows the right to read."""
    connection.subscribe([topic])
    number, deadline = connection.publish(topic, b""), time.monotonic() + ANSWER_SECONDS
    while time.monotonic() < deadline:
        for event in connection.poll(0.2):
            if isinstance(event, Message):
                if event.topic == topic:
                    return None
            elif event.refusal:
                return event.refusal
            elif event.number == number:
                deadline = min(deadline, time.monotonic() + _ECHO_SECONDS)
    return "a message does not come back"
