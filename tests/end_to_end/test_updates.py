"""Releases as an operator makes them, with TLS and the generated access list."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from streetnose import trainer
from streetnose.edge.linux.numpy_ops import to_matrix
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.data.write import save_sniffs
from streetnose.trainer.training.sealing import sealed

from lamp_posts import LampPosts
from support import BIN, nose_toml, run, until
from update_run import fleet_run, kill_run, variant


@pytest.fixture
def posts(files, tmp_path):
    with LampPosts(tmp_path, ["a", "b", "c"], files / "no2.snm", files / "log.csv") as own:
        yield own


@pytest.fixture
def make(training, tmp_path):
    return lambda name, **options: variant(training.model, tmp_path / name, **options)


def for_another_unit(header):
    header["channels"][0].update(low=900, high=901)


def test_a_model_is_switched_with_no_gap_and_no_warm_up(files, simulated, training, tmp_path):
    log, reference = simulated
    new = trainer.train(log, "no2", reference).model
    trainer.save_model(new, tmp_path / "new.snm")
    with LampPosts(tmp_path, ["a"], files / "no2.snm", files / "log.csv", "speed = 1e6") as posts:
        posts.start("a")
        until(lambda: posts.next_reading("a")["seq"] > 250)
        done = posts.command("deploy", "new.snm", "--node", "a")
        assert posts.model("a") == new.id
        readings = pd.DataFrame(posts.readings("a"))
        assert posts.processes["a"].poll() is None
        left = {topic for topic, own in posts.seen.items() if "/in/chunk/" in topic and own[-1]}
    assert (done.stdout, left) == (f"a  confirmed  (runs {new.id})\n", set())
    assert "1 confirmed in" in done.stderr
    assert readings["seq"].tolist() == list(range(1, len(readings) + 1))
    assert readings["no2_model"].ne(readings["no2_model"].shift()).sum() == 2
    after = (readings["no2_model"] == new.id).to_numpy()
    expected = trainer.predict(new, readings[["time", *log]])[after]
    np.testing.assert_allclose(readings["no2_ppb"][after], expected["no2_ppb"], atol=1e-3)
    assert set(readings["no2_quality"][after]) == {"ok"}


def test_models_outlast_a_restart_and_roll_back_one_at_a_time(posts, make, training, tmp_path):
    ids, operator = [training.model.id, make("1.snm"), make("2.snm")], posts.operator()
    posts.start("a")
    for name in ("1.snm", "2.snm", "2.snm"):
        assert operator.deploy(tmp_path / name, "a")[0].is_confirmed
    posts.stop("a", kill=True)
    posts.start("a")
    assert posts.model("a") == ids[2]
    assert (
        "check its id"
        in posts.command("rollback", "--node", "a", "--running", ids[1], fails=True).stderr
    )
    posts.command("rollback", "--node", "a")
    assert posts.model("a") == ids[1]
    assert operator.rollback("a", "NO2")[0].is_confirmed
    assert "no earlier model" in operator.rollback("a")[0].detail
    assert posts.model("a") == ids[0]
    assert len(list(posts.config("a").parent.glob("state/*/models/*.snm"))) == 0


def test_a_model_that_is_changed_on_the_spot_wins(posts, make, tmp_path):
    make("remote.snm")
    posts.start("a")
    posts.operator().deploy(tmp_path / "remote.snm", "a")
    posts.stop("a")
    local = make("local.snm")
    shutil.copy(tmp_path / "local.snm", posts.config("a").with_name("no2.snm"))
    posts.start("a")
    assert posts.model("a") == local


def test_a_node_that_is_offline_takes_its_latest_release_on_return(
    posts, make, training, simulated, tmp_path
):
    posts.start("a", "b")
    posts.stop("a")
    posts.stop("b", kill=True)
    make("1.snm")
    latest, hasty = make("2.snm"), posts.operator("200ms")
    ozone = trainer.train(simulated[0], "o3", simulated[1], method="linear").model
    trainer.save_model(ozone, tmp_path / "o3.snm")
    done = posts.command(
        "deploy", "1.snm", "--node", "a,b", "--timeout", "200ms", "--json", fails=True
    )
    assert [(own["node"], own["state"]) for own in json.loads(done.stdout)] == [
        ("a", "queued"),
        ("b", "queued"),
    ]
    hasty.deploy(tmp_path / "2.snm", ["a", "c"])
    hasty.deploy(tmp_path / "o3.snm", "a")
    hasty.rollback("b")
    posts.broker.stop()
    posts.broker.start()
    until(posts.intruder.is_connected)
    posts.start("a", "b", "c")
    until(
        lambda: (
            (posts.model("a"), posts.model("a", "o3"), posts.model("c"))
            == (latest, ozone.id, latest)
        )
    )
    assert (posts.release("b")["state"], posts.model("b")) == ("confirmed", training.model.id)
    assert "name one with --slot" in posts.operator().rollback("a")[0].detail


def test_a_canary_that_fails_goes_back_and_stops_the_rollout(posts, make, training):
    bad, good = make("bad.snm", change=for_another_unit), make("good.snm")
    posts.start("a", "b", "c")
    done = posts.command("deploy", "bad.snm", "--all", "--canary", "b", fails=True)
    assert done.stdout.startswith("b  reverted  it was out of its range")
    assert done.stdout.count("skipped") == 2
    assert not posts.seen["streetnose/a/in/release/no2"]
    posts.stop("b")
    posts.start("b")
    assert (posts.release("b")["state"], posts.model("b")) == ("reverted", training.model.id)
    assert bad not in {reading["no2_model"] for reading in posts.readings("b")}

    assert (
        posts.command("deploy", "good.snm", "--all", "--canary", "b").stdout.count("confirmed") == 3
    )
    assert {posts.model(name) for name in "abc"} == {good}


def test_a_model_under_which_the_node_keeps_dying_is_given_up(posts, make, training, tmp_path):
    new = make("new.snm")
    posts.start("a")
    posts.operator().deploy(tmp_path / "new.snm", "a")
    for is_a_crash, expected in (
        [(False, new)] * 3 + [(True, new)] * 2 + [(True, training.model.id)]
    ):
        posts.stop("a", kill=is_a_crash)
        posts.start("a")
        assert posts.model("a") == expected
    assert "died 3 times" in posts.release("a")["reason"]


def test_a_dead_sensor_is_not_the_models_fault(files, simulated, make, tmp_path):
    log = pd.read_csv(files / "log.csv", nrows=3000)
    log.loc[:120, "no2_we_mv"] = np.nan
    log.to_csv(tmp_path / "log.csv", index=False)
    new = make("new.snm")
    with LampPosts(tmp_path, ["a"], files / "no2.snm", tmp_path / "log.csv") as posts:
        posts.start("a")
        assert posts.operator().deploy(tmp_path / "new.snm", "a")[0].is_confirmed
        mine = [own for own in posts.readings("a") if own["no2_model"] == new]
    assert mine[3]["no2_ppb"] is None
    assert mine[-1]["seq"] > 122


def test_6_mb_pass_a_broker_that_takes_128_kb_and_resume_after_a_kill(
    posts, training, simulated, tmp_path
):
    model = trainer.load_model(posts.config("a").with_name("no2.snm"))
    width = next(own for own in model.chains["prediction"] if "centre" in own)["centre"].columns
    vectors = np.random.default_rng(0).normal(size=(6_000_000 // (8 * width), width))
    extra = {"kind": "rbf", "columns": list(range(width)), "gamma": 1.0}
    # A chunk of zeros is there from the start, and would show 50% before the first half has come.
    extra |= {"vectors": to_matrix(vectors), "weights": to_matrix(np.ones(len(vectors)))}
    keep = {
        "kind": "affine",
        "weights": to_matrix(np.eye(width, width + 1)),
        "bias": to_matrix(np.zeros(width)),
    }
    model.chains["prediction"][1:1] = [extra, keep]
    model = sealed(model, simulated[0][model.channels].to_numpy())
    trainer.save_model(model, tmp_path / "large.snm")
    assert (tmp_path / "large.snm").stat().st_size > 6e6
    assert "max_packet_size 131072" in (posts.fleet / "broker/mosquitto.conf").read_text()

    posts.operator("1ms").deploy(tmp_path / "large.snm", "a")
    until(lambda: posts.seen["streetnose/a/in/release/no2"])
    chunks = {topic: own[-1] for topic, own in posts.seen.copy().items() if "/in/chunk/" in topic}
    late = list(chunks)[(len(chunks) + 1) // 2 :]
    for topic in late:
        posts.publish(topic, b"", retain=True)
    posts.start("a")
    until(lambda: posts.release("a").get("reason") == "50%")
    posts.stop("a", kill=True)
    for topic, chunk in chunks.items():
        posts.publish(topic, chunk if topic in late else b"", retain=True)
    posts.start("a")
    until(lambda: posts.release("a")["state"] == "confirmed")
    assert posts.model("a") == model.id


def test_a_scikit_learn_pipeline_runs_on_a_node(posts, training, tmp_path):
    forest = RandomForestRegressor(20, random_state=0)
    made = trainer.save_pipeline(forest, training, tmp_path / "forest.onnx")
    posts.start("a")
    posts.command("deploy", "forest.onnx", "--node", "a")
    reading = posts.next_reading("a")
    assert reading["no2_model"] == made["id"]
    assert made["id"] in run(BIN / "streetnose", "inspect", tmp_path / "forest.onnx").stdout
    assert training.y.min() <= reading["no2_ppb"] <= training.y.max()


def test_keys_rotate_also_for_a_node_that_was_away(posts, make, tmp_path):
    keys = [posts.key, tmp_path / "2.key", tmp_path / "3.key"]
    new = make("new.snm")
    posts.start("a", "b")
    posts.stop("b")
    for old, key in pairwise(keys):
        trainer.keygen(key)
        done = posts.command(
            "deploy", "--trust", key, "--key", old, "--all", "--timeout", "1s", fails=True
        )
        assert done.stdout.startswith("a  confirmed\nb  queued")
    posts.operator("200ms", keys[2]).deploy(tmp_path / "new.snm", ["a", "b"])
    forgetful = posts.operator().deploy(tmp_path / "new.snm", ["a", "b"])
    assert all("see --key" in own.detail for own in forgetful)
    posts.start("b")
    posts.stop("a")
    posts.start("a")
    until(lambda: {posts.model("a"), posts.model("b")} == {new})


def test_a_sniffing_node_takes_a_model_between_sniffs(odours, tmp_path):
    model = trainer.train(odours, "odour", method="cosine-lda").model
    trainer.save_model(model, tmp_path / "odour.snm")
    save_sniffs(odours[:3], tmp_path / "new")
    template = nose_toml(tmp_path, model="[]", sniff="", emulate="speed = 1000")
    with LampPosts(tmp_path, ["a"], None, None, template=template) as posts:
        posts.launch("a")
        until(lambda: posts.health("a"))
        assert posts.operator().deploy(tmp_path / "odour.snm", "a")[0].is_confirmed
        posts.publish("streetnose/a/in/sniff", b"")
        (reading,) = until(lambda: posts.readings("a"))
    assert (reading["odour"], reading["odour_model"]) == (odours.labels["odour"].iloc[0], model.id)


def test_a_folder_gives_each_node_its_own_model(files, training, tmp_path):
    assert fleet_run(tmp_path, training.model, files / "log.csv", 4) > 0


def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(files, training, tmp_path):
    counts = kill_run(tmp_path, training.model, files / "log.csv", kills=8, stride=4)
    assert counts["then the old model ran"] + counts["then the new model ran"] == 8
    assert min(counts["then the old model ran"], counts["then the new model ran"]) > 0


def test_rollback_passes_over_a_refused_release_and_damaged_files(posts, make, training, tmp_path):
    ids, operator = [make(f"{number}.snm") for number in range(4)], posts.operator()
    trainer.keygen(tmp_path / "other.key")
    posts.start("a")
    for number in range(3):
        operator.deploy(tmp_path / f"{number}.snm", "a")
    posts.stop("a")
    for path in posts.config("a").parent.glob("state/*/models/*.snm"):
        if trainer.load_model(path).id != ids[1]:
            path.write_bytes(b"damaged")
    posts.start("a")
    assert posts.model("a") == ids[1]
    assert "is unusable" in until(lambda: posts.health("a")["problems"])[0]
    assert (
        not posts.operator(key=tmp_path / "other.key")
        .deploy(tmp_path / "3.snm", "a")[0]
        .is_confirmed
    )
    assert operator.rollback("a")[0].is_confirmed
    assert posts.model("a") == training.model.id


def test_a_change_of_key_can_be_undone_while_the_node_is_away(posts, make, tmp_path):
    other, new = tmp_path / "other.key", make("new.snm")
    trainer.keygen(other)
    posts.start("a")
    posts.stop("a")
    posts.operator("100ms").rotate(other, "a")
    assert posts.operator("100ms", other).rotate(posts.key, "a")[0].state == "queued"
    posts.start("a")
    until(lambda: posts.release("a", "trusted-key").get("counter") == 2)
    assert posts.operator().deploy(tmp_path / "new.snm", "a")[0].is_confirmed
    assert posts.model("a") == new


def test_a_mistyped_name_leaves_no_release(posts, training):
    operator = posts.operator(0.1)
    assert "no such node" in operator.deploy(training.model, "d")[0].detail
    with pytest.raises(StreetnoseError, match="canary d is not among"):
        operator.deploy(training.model, "all", "d")
    assert [own.state for own in operator.deploy(training.model, "all")] == ["queued"] * 3
    assert operator.rollback("c")[0].state == "queued"
    until(lambda: b'"rollback"' in b"".join(posts.seen["streetnose/c/in/release/no2"][-1:]))
    assert not any("/d/" in topic for topic in posts.seen.copy())


def test_patterns_choose_among_the_fleet_or_a_folders_models(posts, make, tmp_path):
    (tmp_path / "models").mkdir()
    for name in "bc":
        make(f"models/{name}.snm")
    hasty = posts.operator("200ms")
    assert [own.node for own in hasty.deploy(tmp_path / "models/b.snm", "[ab]")] == ["a", "b"]
    assert [own.node for own in hasty.deploy(tmp_path / "models", "[ab]")] == ["b"]
    assert "no node 'x*', but a, b, c" in posts.command("rollback", "--node=x*", fails=True).stderr
