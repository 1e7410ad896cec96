import json
import re

import numpy as np
import pandas as pd
import pytest

from streetnose.trainer import evaluate, predict, train

from support import BIN, ROOT, run


def later_errors(log, reference, target, split, **options):
    """The default's and linear regression's."""
    return [
        evaluate(
            train(log, target, reference, until=split, method=method, **options).model,
            log,
            reference,
            since=split,
        )["rmse"]
        for method in ("blend", "linear")
    ]


def test_half_of_linear_regressions_error_at_ispra(real_data):
    folder = real_data / "ispra"
    errors = [
        later_errors(log, folder / "reference.csv", "no2", "2020-01-25")
        for log in folder.glob("4*.csv")
    ]
    ours, linear = np.mean(errors, axis=0)
    assert len(errors) == 7
    assert linear == pytest.approx(3.73, abs=0.05)
    assert ours < 1.5


@pytest.mark.parametrize(
    ("name", "split", "channels"),
    [
        ("metasense/donovan_21.csv", "2017-09-21", "no2-A no2-W o3-A o3-W temperature humidity"),
        ("uci_air_quality/AirQualityUCI.csv", "2004-12-01", ""),
    ],
)
def test_logs_that_hold_their_own_reference(real_data, name, split, channels):
    ours, linear = later_errors(
        real_data / name, None, "no2", split, channels=channels.split(), lag="0"
    )
    assert ours < 1.05 * linear


def test_from_a_real_log_to_readings_on_mqtt(real_data, broker, tmp_path):
    """With the node.toml that docs/node.md gives for this log."""
    log, model = real_data / "ispra/40458D.csv", tmp_path / "no2.snm"
    data, command = [log, "--reference", real_data / "ispra/reference.csv"], BIN / "streetnose"
    run(command, "train", *data, "--target", "no2", "--until", "2020-01-25", "-o", model)
    scores = json.loads(
        run(command, "evaluate", model, *data, "--from=2020-01-25", "--json").stdout
    )
    assert scores["rmse"] < 2
    run(command, "export", model, "--onnx", tmp_path / "no2.onnx")

    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/node.md").read_text(), re.DOTALL)
    (text,) = [block for block in blocks if "40458D" in block]
    text = text.replace("ispra/40458D.csv", str(log)).replace("1883", str(broker.port))
    (tmp_path / "node.toml").write_text(text.replace("speed = 600", "speed = 1e6"))
    take = broker.subscribe("readings")
    run(BIN / "streetnose-node", "run", "--readings", 720, cwd=tmp_path)

    readings = pd.DataFrame(take(720)).query("no2_quality == 'ok'")
    published = readings["no2_ppb"].set_axis(pd.to_datetime(readings["time"]))
    actual = pd.read_csv(data[2], index_col=0, parse_dates=True)["no2_ppb"]
    errors = (published - actual).dropna().resample("h").mean()
    assert len(errors) == 8
    assert np.sqrt(np.mean(errors**2)) < 2


def test_a_stuck_board_is_flagged_and_its_healthy_days_are_not(real_data):
    path = real_data / "metasense/shafter_15.csv"
    model = train(path, "no2", until="2017-09-23").model
    predictions = predict(model, path)
    is_ok, at_512 = predictions["quality"] == "ok", pd.read_csv(path)["no2-W"].round() == 512
    assert at_512.sum() > 5000
    assert is_ok[at_512.to_numpy()].mean() < 0.01
    assert is_ok[predictions.index < "2017-09-23"].mean() > 0.95
