"""What someone who can publish on the broker cannot make a node do."""

import json
import random
import stat
from collections import defaultdict

import pytest

from streetnose import trainer
from streetnose.protocol.release import SIGNATURE_BYTES, chunk_of, describe_file, digest
from streetnose.trainer.releases.keys import Key

from lamp_posts import LampPosts
from support import BIN, ROOT, node_toml, run, until
from update_run import variant

RELEASE = "streetnose/a/in/release/no2"


@pytest.fixture
def posts(files, training, tmp_path):
    with LampPosts(tmp_path, ["a", "b"], files / "no2.snm", files / "log.csv") as own:
        own.new = variant(training.model, tmp_path / "new.snm", padding=600_000)
        own.content = (tmp_path / "new.snm").read_bytes()
        own.start("a")
        yield own


def manifest(posts, content=None, **changes):
    latest = posts.release("a")
    fields = {"node": "streetnose/a", "counter": latest.get("counter", 0) + 1}
    fields |= {"after": [latest.get("release", "")], "action": "model", "slot": "no2"}
    return (
        fields
        | {"model": posts.new, "format": "snm"}
        | describe_file(content or posts.content)
        | changes
    )


def refusal(posts, release):
    posts.publish(RELEASE, release)
    wanted = digest(release)
    return until(
        lambda: [r["reason"] for r in posts.health("a")["refusals"] if r["release"] == wanted]
    )[0]


def send(posts, signed, content, numbers):
    for number in numbers:
        posts.publish(
            f"streetnose/a/in/chunk/{digest(signed)}/{number}", chunk_of(content, number), True
        )
    posts.publish(RELEASE, signed, retain=True)


def test_every_kind_of_bad_release_is_refused_while_readings_go_on(posts, training, tmp_path):
    trainer.keygen(tmp_path / "other.key")
    sign, good = Key(posts.key).sign, Key(posts.key).sign(manifest(posts))
    for release, cause in [
        (good[SIGNATURE_BYTES:], "not signed"),
        (bytes(SIGNATURE_BYTES) + good[SIGNATURE_BYTES:], "not signed"),
        (b"x", "not signed"),
        (Key(tmp_path / "other.key").sign(manifest(posts)), "not signed"),
        (good.replace(b'"counter":1', b'"counter":2'), "not signed"),
        (good[:-9], "not signed"),
        (good + b" " * 40_000, "over the limit"),
        (sign(manifest(posts, size=2**26)), "the limit is"),
        (sign(manifest(posts, node="streetnose/b")), "another node"),
        (sign(manifest(posts, node="elsewhere/a")), "another node"),
        (sign(manifest(posts, counter=1001)), "too far above"),
        (sign(manifest(posts, slot="../x")), "malformed"),
        (sign(manifest(posts, version=2)), "upgrade the node"),
    ]:
        assert cause in refusal(posts, release)
    assert not list(posts.config("a").parent.glob("state/*/models"))
    assert posts.model("a") == training.model.id

    held_back = sign(manifest(posts, counter=900))
    assert posts.operator().deploy(tmp_path / "new.snm", "a")[0].is_confirmed
    earlier = posts.seen[RELEASE][-1]
    assert posts.operator().rollback("a")[0].is_confirmed
    assert "replay" in refusal(posts, earlier)
    assert "without knowledge" in refusal(posts, held_back)
    assert posts.model("a") == training.model.id
    numbers = [reading["seq"] for reading in posts.readings("a")]
    assert numbers == list(range(1, len(numbers) + 1))


def test_chunks_may_be_lost_altered_repeated_and_out_of_order(posts, training):
    signed, order = Key(posts.key).sign(manifest(posts)), list(range(10)) * 2
    random.Random(0).shuffle(order)
    send(
        posts, signed, posts.content, [number for number in order if number not in (0, 1, 2, 3, 7)]
    )
    until(lambda: posts.release("a").get("reason") == "50%")
    for number, wrong in ((7, posts.content.replace(b" ", b"!")), (0, posts.content[:999])):
        send(posts, signed, wrong, [number])
    until(lambda: "altered or truncated: chunk 0, 7" in posts.release("a")["reason"])
    assert posts.model("a") == training.model.id
    send(posts, signed, posts.content, order)
    until(lambda: posts.release("a")["state"] == "confirmed")
    assert posts.model("a") == posts.new


def test_a_signed_model_that_the_node_cannot_run_is_refused(posts, training, tmp_path):
    def changed(change):
        model = trainer.load_model(tmp_path / "new.snm")
        model.header["origin"]["note"] = ""
        change(model)
        trainer.save_model(model, tmp_path / "bad.snm")
        return (tmp_path / "bad.snm").read_bytes()

    for content, cause in [
        (changed(lambda m: m.header["channels"][0].update(name="ozone")), "lacks: ozone"),
        (
            changed(lambda m: m.chains["features"].append({"kind": "wavelet"})),
            "the stage 'wavelet'",
        ),
        (changed(lambda m: m.header["checks"][0].update(prediction=1e3)), "check vectors"),
        (changed(lambda m: m.header["target"].update(name="o3")), "another model"),
        ((ROOT / "tests/released/2/no2.snm").read_bytes(), "trained on sniffs"),
        (posts.content[:5000], "truncated"),
    ]:
        claimed = posts.new if cause == "truncated" else content[-32:][:6].hex()
        signed = Key(posts.key).sign(manifest(posts, content, model=claimed))
        send(posts, signed, content, [0])
        until(lambda: posts.release("a").get("release") == digest(signed))
        until(lambda: posts.release("a")["state"] == "refused")
        assert cause in posts.release("a")["reason"]
    assert posts.model("a") == training.model.id
    assert not list(posts.config("a").parent.glob("state/*/models/*.snm"))


@pytest.mark.parametrize("forged", [0, 900, 5000, "many"])
def test_a_forged_counter_can_only_delay_a_release(posts, tmp_path, forged):
    variant(trainer.load_model(tmp_path / "new.snm"), tmp_path / "first.snm")
    assert posts.operator().deploy(tmp_path / "first.snm", "a")[0].is_confirmed
    posts.publish(RELEASE, b"", retain=True)
    health = posts.health("a")
    health["releases"]["no2"]["counter"] = forged
    impostor = posts.client("nodes/a/node.toml", "nothing", {})
    impostor.publish("streetnose/a/health", json.dumps(health), 1, True).wait_for_publish()
    assert posts.operator().deploy(tmp_path / "new.snm", "a")[0].is_confirmed
    assert posts.model("a") == posts.new


def test_a_node_with_no_key_takes_no_update(posts, training, tmp_path):
    posts.stop("a")
    posts.operator("1ms").deploy(tmp_path / "new.snm", "a")
    config = posts.config("a")
    config.write_text(config.read_text().partition("[updates]")[0])
    posts.start("a")
    assert "trusts no key" in posts.operator().deploy(tmp_path / "new.snm", "a")[0].detail
    assert (posts.model("a"), posts.health("a")["releases"]) == (training.model.id, {})


def test_the_access_list_keeps_each_account_to_its_own(posts):
    heard, home = defaultdict(list), defaultdict(list)
    viewer = posts.client("viewer.toml", "homeassistant/#", home)
    node = posts.client("nodes/b/node.toml", "#", heard)
    own = ["streetnose/b/state", "homeassistant/device/streetnose_b/config"]
    others = [
        "streetnose/a/status",
        RELEASE,
        "homeassistant/device/streetnose_a/config",
        "homeassistant/status",
    ]
    for topic in (*others, *own):
        node.publish(topic, b"from b", qos=1).wait_for_publish()
    for topic in (
        RELEASE,
        "streetnose/a/state",
        "streetnose/a/in/backfill",
        "homeassistant/status",
    ):
        viewer.publish(topic, b"from the viewer", qos=1).wait_for_publish()
    until(
        lambda: (
            heard["homeassistant/status"]
            and posts.seen["streetnose/a/in/backfill"]
            and home["homeassistant/status"]
        )
    )
    posts.next_reading("a")
    traffic = {**posts.seen, **home}
    assert {topic for topic in traffic if b"from b" in traffic[topic]} == set(own)
    assert {topic for topic in traffic if b"from the viewer" in traffic[topic]} == {
        "streetnose/a/in/backfill",
        "homeassistant/status",
    }
    assert set(heard) == {"streetnose/b/state", "homeassistant/status"}
    assert not posts.health("a")["problems"]
    words = ("deploy", "new.snm", "--node", "a", "--config", "fleet/viewer.toml")
    assert (
        "operator's account" in run(BIN / "streetnose", *words, cwd=posts.folder, fails=True).stderr
    )


def test_keygen_and_provision_overwrite_nothing_and_hide_their_secrets(files, tmp_path):
    def streetnose(*words, fails=False):
        return run(BIN / "streetnose", *words, cwd=tmp_path, fails=fails)

    public = streetnose("keygen").stdout.strip()
    key = (tmp_path / "streetnose.key").read_bytes()
    assert "never overwritten" in streetnose("keygen", fails=True).stderr
    assert (tmp_path / "streetnose.key").read_bytes() == key

    template = node_toml(tmp_path, files / "no2.snm", files / "log.csv", 1, top="peroid = 1")
    words = ("provision", "--broker", "air.example")
    assert "did you mean `period`" in streetnose(*words, "a", fails=True).stderr
    assert not (tmp_path / "fleet").exists()
    template.write_text(template.read_text().replace("peroid = 1", ""))
    for name in ("..", "a/b", "#", "@operator"):
        assert "node name" in streetnose(*words, name, fails=True).stderr
    streetnose(*words, "a")
    first = {path: path.read_bytes() for path in tmp_path.glob("fleet/**/*") if path.is_file()}
    assert "unchanged" in streetnose(*words, "a", "b.1").stdout
    assert {path.name for path, own in first.items() if path.read_bytes() != own} == {
        "acl",
        "passwords",
        "operator.toml",
    }
    assert public in (tmp_path / "fleet/nodes/b.1/node.toml").read_text()
    for path in (tmp_path / "streetnose.key", *first):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 or path.name in ("ca.pem", "no2.snm")
        assert key.strip()[-64:] not in path.read_bytes() or path.name == "streetnose.key"
    assert "uses the broker" in streetnose("provision", "c", "--broker", "other", fails=True).stderr


def test_a_change_of_key_drops_what_the_old_one_had_under_way(posts, tmp_path):
    send(posts, Key(posts.key).sign(manifest(posts)), posts.content, [0])
    until(lambda: posts.release("a").get("state") == "receiving")
    trainer.keygen(tmp_path / "other.key")
    assert posts.operator().rotate(tmp_path / "other.key", "a")[0].is_confirmed
    until(lambda: "no longer trusted" in posts.release("a")["reason"])


def test_retained_junk_does_not_starve_a_release(posts, tmp_path):
    posts.stop("a")
    for number in range(115):
        posts.publish(f"streetnose/a/in/release/junk{number}", str(number), retain=True)
    posts.operator("1ms").deploy(tmp_path / "new.snm", "a")
    posts.start("a")
    until(lambda: posts.model("a") == posts.new)
