"""Kill a node at each step of an update. As a script: 200 kills, then a fleet of 100."""

import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from streetnose import trainer
from streetnose.export.weight_file import encode_model
from streetnose.protocol.model_file import decode_model
from streetnose.trainer.data.write import save_csv
from streetnose.trainer.simulate import simulate_colocation

from lamp_posts import LampPosts
from support import until


def variant(model, path, padding=0, change=lambda header: None):
    """Save the model under another id. Return that."""
    own = decode_model(encode_model(model))
    own.header["origin"]["note"] = path.name + " " * padding
    change(own.header)
    trainer.save_model(own, path)
    return trainer.load_model(path).id


def kill_run(folder, model, log, kills, stride=1):
    """Raises AssertionError unless the old model or the new one runs, and then the new one."""
    old, counts, step = variant(model, folder / "0.snm"), Counter(), 1
    with (
        LampPosts(folder, ["post"], folder / "0.snm", log, "speed = 6000") as posts,
        ThreadPoolExecutor(1) as pool,
    ):
        while counts["kills"] < kills:
            path = folder / f"{counts.total() + 1}.snm"
            new = variant(model, path, padding=130_000)  # three chunks
            dying = (sys.executable, Path(__file__).with_name("dying_node.py"), str(step))
            posts.launch("post", (*dying, "run", "--config"))
            deployment = pool.submit(posts.operator().deploy, path, "post")
            until(lambda: deployment.done() or posts.processes["post"].poll(), every=0.005)
            if posts.processes["post"].poll():
                posts.stop("post")
                states = posts.seen["streetnose/post/state"]
                before = len(states)
                posts.start("post")
                (found,) = [
                    name
                    for name, own in (("old", old), ("new", new))
                    if own.encode() in states[before]
                ]
                counts.update(["kills", f"then the {found} model ran"])
                step += stride
            else:
                counts["passes through all steps"] += 1
                counts["steps"], step = max(counts["steps"], step - 1), 1
            assert deployment.result()[0].is_confirmed, deployment.result()
            assert posts.model("post") == new
            posts.stop("post")
            old = new
    return counts


def fleet_run(folder, model, log, count):
    """Seconds to give each of so many nodes a model of its own, with one command."""
    names, _ = [f"post-{n}" for n in range(count)], (folder / "models").mkdir()
    ids = {name: variant(model, folder / f"models/{name}.snm") for name in names}
    variant(model, folder / "0.snm")
    with LampPosts(folder, names, folder / "0.snm", log, "speed = 60") as posts:
        posts.start(*names)
        start = time.monotonic()
        posts.command("deploy", "models")
        seconds = time.monotonic() - start
        assert {name: posts.health(name)["no2_model"] for name in names} == ids
    return round(seconds, 1)


if __name__ == "__main__":
    (unit,), reference = simulate_colocation(days=8)
    trained = trainer.train(unit, "no2", reference).model
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        replay = save_csv(unit, Path(one, "log.csv"))
        figures = dict(kill_run(Path(one), trained, replay, kills=200))
        figures["seconds for 100 nodes"] = fleet_run(Path(other), trained, replay, 100)
    for name, figure in figures.items():
        print(f"| {name} | {figure} |")
