"""Deploy models, roll them back, and rotate the key."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streetnose.edge.linux.models import load_predictor
from streetnose.protocol.durations import parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model_file import read_model_bytes
from streetnose.protocol.release import (
    CONFIRMED,
    FORMATS,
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
from streetnose.trainer.releases.desk import Desk
from streetnose.trainer.releases.keys import DEFAULT_KEY_FILE, Key
from streetnose.trainer.releases.rollout import Progress, Rollout
from streetnose.trainer.releases.shipment import (
    SKIPPED,
    Outcome,
    Shipment,
    standing,
    waiting_release,
)

# What is to be sent to a node, or the outcome if there is nothing to send.
Plan = Callable[[Desk, str], Shipment | Outcome]


class Operator:
    """The key and the broker. `settings` are the keys of node.toml's [mqtt].

    Each method takes the names of nodes, or "all", and returns an outcome for each node.
    """

    def __init__(
        self,
        broker: str | None = None,
        *,
        config: str | Path | None = None,
        key: str | Path = DEFAULT_KEY_FILE,
        timeout: str | None = None,
        progress: Progress = lambda _: None,
        **settings: Any,
    ) -> None:
        self._key, self._site = Key(key), access(broker, config, **settings)
        self._timeout, self._progress = parse_duration(timeout) if timeout else None, progress

    def deploy(
        self, model: str | Path, nodes: Sequence[str] | str = (), canary: Sequence[str] = ()
    ) -> list[Outcome]:
        """In a folder, each file goes to the node of its name. The canaries go first."""
        source = Path(model)
        if not source.is_dir():
            cargo = _cargo(source)
            return self._run(nodes, canary, lambda _, node: Shipment(node, *cargo))
        files = _by_node(source)
        names = list(files) if nodes == "all" or not nodes else [*_listed(nodes), *canary]
        if lacking := [name for name in (*names, *canary) if name not in files]:
            raise StreetnoseError(f"{source} has no model for {', '.join(lacking)}")
        cargoes = {name: _cargo(files[name]) for name in names}
        return self._run(names, canary, lambda _, node: Shipment(node, *cargoes[node]))

    def rollback(
        self, nodes: Sequence[str] | str, slot: str | None = None, model: str | None = None
    ) -> list[Outcome]:
        """One step back. With the id of a `model`, only on nodes that run it or are about to."""
        if model and not is_hex(model, 12):
            raise StreetnoseError("a model's id has 12 hex digits, as `streetnose inspect` shows")
        if slot and not is_slot(slot := slot.lower()):
            raise StreetnoseError(f"{slot!r} is no slot; those are named like no2")
        return self._run(nodes, (), lambda desk, node: self._step_back(desk, node, slot, model))

    def rotate(
        self, new_key: str | Path, nodes: Sequence[str] | str, canary: Sequence[str] = ()
    ) -> list[Outcome]:
        """It takes the new private key, so that no node can come to trust one that nobody has."""
        public = Key(new_key).public

        def plan(desk: Desk, node: str) -> Shipment | Outcome:
            if desk.health(node).get("key") == fingerprint(public):
                return Outcome(node, CONFIRMED, "it trusts that key already")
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
        is_to_come = waiting.get("counter", 0) > now.counter or (
            release == now.release and not Outcome(node, now.state).is_final
        )
        leaving = waiting["model"] if waiting and is_to_come else running.get(slots[0])
        if not is_hex(leaving, 12):
            return Outcome(node, REFUSED, f"it reports no model for {slots[0]}")
        if model and leaving != model:
            return Outcome(node, CONFIRMED, "that model was not running")
        return Shipment(node, {"action": ROLLBACK, "slot": slots[0], "model": leaving})

    def _run(self, nodes: Sequence[str] | str, canary: Sequence[str], plan: Plan) -> list[Outcome]:
        with self._desk() as desk:
            named = desk.all_nodes() if nodes == "all" else _listed(nodes)
            canary = _listed(canary)
            others = [name for name in named if name not in canary]
            if not (others or canary):
                where = f"under {self._site.prefix}/ that this account can read"
                raise StreetnoseError(
                    f"the broker knows no node {where}"
                    if nodes
                    else "name nodes with --node, or give --all"
                )
            desk.follow([*canary, *others])
            outcomes = self._wave(desk, canary, plan)
            if all(own.is_confirmed for own in outcomes):
                return outcomes + self._wave(desk, others, plan)
            return outcomes + [
                self._told(Outcome(n, SKIPPED, "a canary did not confirm")) for n in others
            ]

    def _wave(self, desk: Desk, nodes: Sequence[str], plan: Plan) -> list[Outcome]:
        planned = [self._without_key(desk, node) or plan(desk, node) for node in nodes]
        known = [self._told(own) for own in planned if isinstance(own, Outcome)]
        rollout = Rollout(desk, self._key, self._timeout, self._progress)
        ran = rollout.run([own for own in planned if isinstance(own, Shipment)])
        outcomes = {own.node: own for own in known + ran}
        return [outcomes[node] for node in nodes]

    def _without_key(self, desk: Desk, node: str) -> Outcome | None:
        health = desk.health(node)
        if health and desk.is_online(node) and not health.get("key"):
            return Outcome(node, REFUSED, "it trusts no key; give it `public_key` in [updates]")
        return None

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


def _listed(nodes: Sequence[str] | str) -> list[str]:
    return [nodes] if isinstance(nodes, str) else list(dict.fromkeys(nodes))


def _by_node(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix[1:].lower() in FORMATS and files.setdefault(path.stem, path) != path:
            raise StreetnoseError(f"{folder} has two models for {path.stem}; remove one")
    if not files:
        raise StreetnoseError(f"{folder} holds no .snm or .onnx file")
    return files


def _cargo(path: Path) -> tuple[dict[str, Any], bytes]:
    """A model that fails its check vectors here is sent nowhere."""
    model, content = load_predictor(path, None).model, read_model_bytes(str(path))
    if not is_slot(model.slot):
        raise StreetnoseError(f"the target {model.slot!r} of {path} cannot name a slot")
    kind = "onnx" if path.suffix.lower() == ".onnx" else "snm"
    order = {"action": MODEL, "slot": model.slot, "model": model.id, "format": kind}
    return order | describe_file(content), content
