"""How a new model is judged, and the record of releases."""

import json
import math
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.edge.core.quality import OUT_OF_RANGE, STUCK
from streetnose.edge.core.station import Question
from streetnose.edge.linux.problems import Problems
from streetnose.edge.linux.signatures import verified
from streetnose.edge.linux.updates import installer, trial
from streetnose.edge.linux.updates.ledger import Ledger, Record
from streetnose.edge.linux.updates.probation import Probation
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.release import decode_manifest, describe_file, digest
from streetnose.trainer.releases.keys import Key

from support import ROOT

HEADER = {"target": {"spread": 2}, "checks": [{"prediction": 420}]}
RELEASED = ROOT / "tests/released/releases-1"


def predictor(name, value=417.0, flags=0):
    model = SimpleNamespace(id=name, channels=["x"], classes=None, header=HEADER)
    return SimpleNamespace(model=model, run_row=lambda *_: (value + 0, 2.0, flags))


def judge(new, old, row=1.0, confirmed=False):
    probation, question = Probation(old, 5, confirmed), Question(lambda _: [row], 60, set())
    ids = {probation.answer(new, question)[0].id for _ in range(5)}
    return probation, ids


@pytest.mark.parametrize(
    ("new", "confirmed", "cause"),
    [
        (predictor("new", "not a number"), True, "raised TypeError"),
        (predictor("new", math.nan), True, "no number"),
        (predictor("new", -1e4), True, "values like"),
        (predictor("new", flags=OUT_OF_RANGE), False, "another unit"),
    ],
)
def test_a_model_fails_where_the_old_one_is_sound(new, confirmed, cause):
    probation, published = judge(new, predictor("old"), confirmed=confirmed)
    assert cause in probation.failure
    assert published == {"old"}


@pytest.mark.parametrize(
    ("new", "old", "row", "counts"),
    [
        (predictor("new", math.nan), predictor("old"), math.nan, False),
        (predictor("new", 1e9, STUCK), predictor("old"), 1.0, False),
        (predictor("new", math.nan), predictor("old", math.nan), 1.0, False),
        (predictor("new", flags=OUT_OF_RANGE), predictor("old", flags=OUT_OF_RANGE), 1.0, True),
        (predictor("new"), predictor("old", 1e9), 1.0, True),
        (predictor("new", flags=OUT_OF_RANGE), None, 1.0, True),
        (predictor("new", 1e9, OUT_OF_RANGE), predictor("old", flags=OUT_OF_RANGE), 1.0, False),
        (predictor("new", 1e9, OUT_OF_RANGE), None, 1.0, False),
    ],
)
def test_what_is_not_the_models_fault(new, old, row, counts):
    probation, published = judge(new, old, row)
    assert (probation.failure, published) == (None, {"new"})
    assert probation.is_confirmed == probation.is_over == counts


@pytest.mark.parametrize("old", [None, predictor("old", flags=OUT_OF_RANGE)])
def test_a_wild_value_from_ordinary_channels_is_always_the_models_fault(old):
    assert "values like" in judge(predictor("new", 1e9), old)[0].failure


def test_a_trial_that_hangs_or_needs_too_much_memory_is_refused(files, monkeypatch):
    path = files / "no2.snm"
    manifest = describe_file(path.read_bytes()) | {"format": "snm"}
    monkeypatch.setattr(installer, "file_name", lambda _: path.name)
    monkeypatch.setattr(installer, "available_memory", lambda: 15_000_000)
    slots = SimpleNamespace(ledger=SimpleNamespace(folder=files))
    with pytest.raises(StreetnoseError, match="15 MB are free"):
        installer.Installer(None, slots, None, None)._tried(manifest)
    monkeypatch.setattr(trial, "SECONDS", 0.001)
    with pytest.raises(StreetnoseError, match="did not finish"):
        trial.try_model(path)


def test_a_damaged_record_is_read_from_its_spare(tmp_path):
    ledger = Ledger(tmp_path, Problems())
    ledger.records["no2"] = Record(counter=77)
    ledger.save()
    for name, counters in (("releases.json", [77]), ("releases-spare.json", [])):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace("77,", "11,"))
        problems = Problems()
        assert [own.counter for own in Ledger(tmp_path, problems).records.values()] == counters
        assert bool(problems.lines()) == (not counters)


def test_the_first_released_key_release_and_record_open_whole(tmp_path):
    key, release = Key(RELEASED / "example.key"), (RELEASED / "release").read_bytes()
    manifest = decode_manifest(verified(release, key.public))
    ledger = Ledger(shutil.copytree(RELEASED / "models", tmp_path / "models"), Problems())
    record = ledger.records["no2"]
    assert (record.release, record.state, record.counter) == (digest(release), "confirmed", 1)
    assert record.probation["confirmed"]
    assert digest((ledger.folder / record.files[0]).read_bytes(), 64) == manifest["sha256"]
    assert ledger.save()
    saved, released = (own / "releases.json" for own in (ledger.folder, RELEASED / "models"))
    assert saved.read_bytes() == released.read_bytes()


@given(st.data())
def test_no_change_to_a_release_passes(data):
    key, release = Key(RELEASED / "example.key"), bytearray((RELEASED / "release").read_bytes())
    release[data.draw(st.integers(0, len(release) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(StreetnoseError, match="not signed"):
        verified(bytes(release), key.public)


@given(
    st.sampled_from(
        [
            "node",
            "counter",
            "after",
            "action",
            "slot",
            "model",
            "format",
            "size",
            "sha256",
            "chunks",
        ]
    ),
    st.sampled_from([None, True, -1, 1.5, {}, [[]]]),
)
def test_a_manifest_with_a_wrong_field_is_a_clear_error(field, value):
    manifest = json.loads((RELEASED / "release").read_bytes()[64:]) | {field: value}
    if (field, value) != ("after", [[]]):
        with pytest.raises(StreetnoseError, match="malformed"):
            decode_manifest(json.dumps(manifest).encode())
