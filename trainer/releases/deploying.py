"""Deploy models, roll them back, and rotate the key."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from streetnose.edge.linux.config import read_toml
from streetnose.edge.linux.models import load_predictor
from streetnose.export.weight_file import encode_model
from streetnose.protocol.durations import parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import read_model_bytes
from streetnose.protocol.release import (
    CONFIRMED,
    KEY,
    KEY_SLOT,
    MODEL,
    REFUSED,
    ROLLBACK,
    describe_file,
    fingerprint,
    is_hex,
    is_slot,
)
from streetnose.trainer.fleet.access import access
from streetnose.trainer.fleet.node_names import as_list, chosen, is_pattern
from streetnose.trainer.models import models_by_name, models_for
from streetnose.trainer.progress import each
from streetnose.trainer.releases.desk import Desk
from streetnose.trainer.releases.keys import DEFAULT_KEY_FILE, Key
from streetnose.trainer.releases.rollout import Progress, Rollout
from streetnose.trainer.releases.shipment import (
    QUEUED,
    SKIPPED,
    Outcome,
    Shipment,
    refusal,
    standing,
    waiting_release,
)

_ELSEWHERE = "it runs another model"

# What is to be sent to a node, or the outcome if there is nothing to send.
Plan = Callable[[Desk, str], Shipment | Outcome]


class Operator:
    """The key and the broker. `settings` are the keys of node.toml's [mqtt].

    Each method takes names of nodes, patterns or "all", and returns an outcome for each node.
    """

    def __init__(
        self,
        broker: str | None = None,
        *,
        config: str | Path | None = None,
        key: str | Path = DEFAULT_KEY_FILE,
        timeout: str | float | None = None,
        progress: Progress = lambda _: None,
        **settings: Any,
    ) -> None:
        self._key, self._site = Key(key), access(broker, config, **settings)
        self._timeout = parse_duration(timeout) if isinstance(timeout, str) else timeout
        self._progress = progress
        # `provision` lists the fleet there. A broker knows too few nodes, or too many.
        self._fleet: list[str] | None = read_toml(config, _fleet) if config else None

    def deploy(
        self, model: Model | str | Path, nodes: Sequence[str] | str = (), canary: Sequence[str] = ()
    ) -> list[Outcome]:
        """In a folder, each file goes to the node of its name. The canaries go first."""
        if isinstance(model, Model) or not (source := Path(model)).is_dir():
            cargo = _cargo(model)
            return self._run(nodes, canary, lambda _, node: Shipment(node, *cargo))
        files = models_by_name(source)
        if nodes and nodes != "all":
            files = models_for(source, _expanded(nodes, lambda: list(files), str(source)))
        cargoes = {name: _cargo(files[name]) for name in each("checking the models", files)}
        return self._run(list(files), canary, lambda _, node: Shipment(node, *cargoes[node]))

    def rollback(
        self, nodes: Sequence[str] | str, slot: str | None = None, model: str | None = None
    ) -> list[Outcome]:
        """One step back. With the id of a `model`, only on nodes that run it or are about to."""
        if model and not is_hex(model, 12):
            raise StreetnoseError("a model's id has 12 hex digits, as `streetnose inspect` shows")
        if slot and not is_slot(slot := slot.lower()):
            raise StreetnoseError(f"{slot!r} is no slot; those are named like no2")
        outcomes = self._run(nodes, (), lambda desk, node: self._step_back(desk, node, slot, model))
        if all(own.detail == _ELSEWHERE for own in outcomes):
            raise StreetnoseError(f"none of these nodes runs the model {model}; check its id")
        return outcomes

    def rotate(
        self, new_key: str | Path, nodes: Sequence[str] | str, canary: Sequence[str] = ()
    ) -> list[Outcome]:
        """It takes the new private key, so that no node can come to trust one that nobody has."""
        public = Key(new_key).public

        def plan(desk: Desk, node: str) -> Shipment | Outcome:
            keys = _keys_to_come(desk, node)
            if keys == [fingerprint(public)]:
                return Outcome(node, CONFIRMED, "it trusts that key already")
            if keys[-1:] == [fingerprint(public)]:
                return Outcome(node, QUEUED, "the broker keeps an earlier change to that key")
            return Shipment(node, {"action": KEY, "slot": KEY_SLOT, "key": public})

        return self._run(nodes, canary, plan)

    def _step_back(
        self, desk: Desk, node: str, slot: str | None, model: str | None
    ) -> Shipment | Outcome:
        health = desk.health(node)
        running = {key[:-6]: own for key, own in health.items() if key.endswith("_model")}
        slots = (
            [slot] if slot else [own for own in running if running[own] == model] or list(running)
        )
        if not slots:  # it may be waiting for its first
            slots = list(filter(is_slot, (own.rpartition("/")[2] for own in desk.releases(node))))
        if len(slots) != 1 or not is_slot(slots[0]):
            cause = (
                f"it has {', '.join(slots)}; name one with --slot"
                if slots
                else "it reports no model"
            )
            return Outcome(node, REFUSED, cause)
        # A release that the node has yet to take is what goes, and not the model before it.
        now = standing(health, slots[0])
        release, waiting = waiting_release(desk, desk.topics(node).release(slots[0]))
        is_untaken = waiting.get("counter", 0) > now.counter and not desk.is_online(node)
        is_under_way = release == now.release and not Outcome(node, now.state).is_final
        leaving = running.get(slots[0])
        if (is_untaken or is_under_way) and refusal(health, release) is None:
            leaving = leaving if model and model == leaving else waiting.get("model", leaving)
        if not is_hex(leaving, 12):
            return Outcome(node, REFUSED, f"it reports no model for {slots[0]}")
        if model and leaving != model:
            return Outcome(node, CONFIRMED, _ELSEWHERE)
        return Shipment(node, {"action": ROLLBACK, "slot": slots[0], "model": leaving})

    def _run(self, nodes: Sequence[str] | str, canary: Sequence[str], plan: Plan) -> list[Outcome]:
        with self._desk() as desk:
            everyone = cache(lambda: self._fleet or desk.all_nodes())
            named = everyone() if nodes == "all" else _expanded(nodes, everyone, "the fleet")
            if nodes and not named:
                raise StreetnoseError(f"the broker shows no node under {self._site.prefix}/")
            if not named:
                raise StreetnoseError("name nodes with --node, or give --all")
            canary = _expanded(canary, lambda: named, "this release")
            if strays := [name for name in canary if name not in named]:
                raise StreetnoseError(f"the canary {strays[0]} is not among the nodes to update")
            others = [name for name in named if name not in canary]
            desk.follow([*canary, *others])
            outcomes = self._wave(desk, canary, plan)
            if all(own.is_confirmed for own in outcomes):
                return outcomes + self._wave(desk, others, plan)
            return outcomes + [
                self._told(Outcome(n, SKIPPED, "a canary did not confirm")) for n in others
            ]

    def _wave(self, desk: Desk, nodes: Sequence[str], plan: Plan) -> list[Outcome]:
        planned = [self._checked(desk, plan(desk, node)) for node in nodes]
        known = [self._told(own) for own in planned if isinstance(own, Outcome)]
        rollout = Rollout(desk, self._key, self._timeout, self._progress)
        ran = rollout.run([own for own in planned if isinstance(own, Shipment)])
        outcomes = {own.node: own for own in known + ran}
        return [outcomes[node] for node in nodes]

    def _checked(self, desk: Desk, planned: Shipment | Outcome) -> Shipment | Outcome:
        """A release that cannot be taken must not replace one that is waiting."""
        if isinstance(planned, Outcome):
            return planned
        node, ours = planned.node, fingerprint(self._key.public)
        keys = _keys_to_come(desk, node)
        if keys and keys[-1] != ours:
            return Outcome(node, REFUSED, f"it trusts the key {keys[-1]}, not {ours}; see --key")
        if not keys and desk.health(node) and desk.is_online(node):
            return Outcome(node, REFUSED, "it trusts no key; give it `public_key` in [updates]")
        if not desk.health(node) and self._fleet and node not in self._fleet:
            return Outcome(node, REFUSED, "the fleet has no such node")
        return planned

    def _told(self, outcome: Outcome) -> Outcome:
        self._progress(outcome)
        return outcome

    @contextmanager
    def _desk(self) -> Iterator[Desk]:
        desk = Desk(self._site)
        try:
            yield desk
        except ConnectionError as error:
            raise StreetnoseError(f"{self._site.broker.address}: {error}; try again") from None
        finally:
            desk.close()


def _keys_to_come(desk: Desk, node: str) -> list[str]:
    """The fingerprint of the key that a node trusts, and of each that is waiting to follow."""
    health = desk.health(node)
    keys, counter = (
        [str(health["key"])] if health.get("key") else [],
        standing(health, KEY_SLOT).counter,
    )
    while keys:
        link = waiting_release(desk, desk.topics(node).release(f"{KEY_SLOT}-{keys[-1]}"))[1]
        if link.get("action") != KEY or link["counter"] <= counter:
            break
        keys, counter = [*keys, fingerprint(link["key"])], link["counter"]
    return keys


def _fleet(top: dict[str, Any], _: Path) -> list[str] | None:
    nodes = top.get("nodes")
    if nodes is not None and not (
        isinstance(nodes, list) and all(isinstance(n, str) for n in nodes)
    ):
        raise StreetnoseError("`nodes` must be a list of names")
    return nodes


def _expanded(nodes: Sequence[str] | str, known: Callable[[], list[str]], owner: str) -> list[str]:
    """A plain name need not be known, since its node may not have connected yet."""
    found = (chosen(known(), own, owner) if is_pattern(own) else [own] for own in as_list(nodes))
    return as_list([name for own in found for name in own])


def _cargo(source: Model | str | Path) -> tuple[dict[str, Any], bytes]:
    """A file that fails its check vectors here is sent nowhere."""
    if isinstance(source, Model):
        model, content, kind = source, encode_model(source), "snm"
    else:
        model, content = load_predictor(Path(source), None).model, read_model_bytes(str(source))
        kind = "onnx" if Path(source).suffix.lower() == ".onnx" else "snm"
    if not is_slot(model.slot):
        raise StreetnoseError(f"the target {model.slot!r} cannot name a slot")
    order = {"action": MODEL, "slot": model.slot, "model": model.id, "format": kind}
    return order | describe_file(content), content
