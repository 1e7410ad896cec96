"""A bundle under the real MicroPython, beside the same board under CPython."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError

from support import BIN, ROOT, SCHEMAS, micropython, run


def test_a_board_with_128_kb_gives_the_pis_readings_and_its_heap_stays(real_data, tmp_path):
    source, model = real_data / "ispra/40458D.csv", tmp_path / "no2.snm"
    trainer.save_model(trainer.train(source, "no2", real_data / "ispra/reference.csv").model, model)
    run(BIN / "streetnose", "bundle", model, "-o", tmp_path / "board")
    log = pd.read_csv(source, index_col=0).dropna()["2020-01-25":][:400]
    codes = ((log + 1024) / 2048 * 65535).round().astype(int)
    codes.iloc[300, 0] = 65535
    codes.to_csv(tmp_path / "codes.csv", index=False)

    script = ROOT / "tests/micropython/board.py"
    words = (script, tmp_path / "board/no2.snm", tmp_path / "codes.csv", 1579910400)
    lines = micropython("-X", "heapsize=128k", *words, path=tmp_path / "board").splitlines()
    heaps = [int(line) for line in lines[1::2]]
    assert max(heaps[50:]) <= max(heaps[:50]) + 256  # `saturated` makes one message longer
    assert heaps[-1] <= max(heaps[:50])

    board = pd.DataFrame(map(json.loads, lines[::2]))
    pi = pd.DataFrame(map(json.loads, run(BIN / "python", *words).stdout.splitlines()[::2]))
    pd.testing.assert_frame_equal(board.drop(columns="outbox"), pi.drop(columns="outbox"))
    SCHEMAS["readings"].validate(json.loads(lines[600]))
    expected = trainer.predict(model, board[["time", *log, "raw_saturated"]])
    np.testing.assert_allclose(board["no2_ppb"], expected["no2_ppb"], atol=1e-3)
    assert board["no2_quality"].tolist() == expected["quality"].tolist()
    assert {"ok", "warming_up"} < set(board["no2_quality"])
    assert board["raw_saturated"][300] == "no2_na"
    assert board["time"].iloc[-1] == "2020-01-25T06:39:00Z"


def test_the_boards_own_clock(files, tmp_path):
    trainer.bundle(files / "no2.snm", tmp_path)
    script = """from streetnose.edge.board.adapters import BoardClock
clock = BoardClock()
print(clock.sleep_until(1), clock.now() >= 1, clock.utc(0) > 1e9, clock.is_synced())"""
    assert micropython("-c", script, path=tmp_path) == "True True True False\n"


def test_a_bundle_overwrites_only_its_own(files, tmp_path):
    for _ in range(2):
        written = trainer.bundle([files / "no2.snm"], tmp_path / "board")
    assert not any(re.search("linux|trainer|interfaces", path.name) for path in written)
    (tmp_path / "streetnose").mkdir()
    with pytest.raises(StreetnoseError, match="not from a bundle"):
        trainer.bundle([files / "no2.snm"], tmp_path)
    with pytest.raises(StreetnoseError, match="not a streetnose model"):
        trainer.bundle([files / "no2.onnx"], tmp_path / "other")
    assert not (tmp_path / "other").exists()
