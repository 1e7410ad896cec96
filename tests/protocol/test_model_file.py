import hashlib
import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from streetnose.edge.core import plain_ops
from streetnose.edge.core.predictor import Predictor
from streetnose.edge.linux.numpy_ops import from_matrix, to_matrix
from streetnose.export.weight_file import encode_model
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.model import Model
from streetnose.protocol.model_file import MAX_FILE_BYTES, decode_model, read_model
from streetnose.trainer import train


@pytest.fixture(scope="module")
def content(simulated):
    return encode_model(train(simulated[0], "no2", simulated[1], method="svr").model)


def resealed(content, change):
    """The file with its header changed, and a checksum that fits."""
    size = struct.unpack_from("<I", content, 8)[0]
    header, numbers = json.loads(content[16 : 16 + size]), content[16 + size : -32]
    text = change(header)
    text = text if isinstance(text, bytes) else json.dumps(header).encode()
    body = content[:8] + struct.pack("<II", len(text), len(numbers)) + text + numbers
    return body + hashlib.sha256(body).digest()


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(allow_nan=False)),
    st.text(),
)
def test_arrays_and_names_come_back_exactly(values, name):
    header = {"channels": [{"name": name}], "target": {"name": "x", "unit": None}, "period": 1}
    chains = {"features": [{"m": to_matrix(values)}], "prediction": [], "uncertainty": []}
    model = decode_model(encode_model(Model(header, chains, "")))
    assert model.channels == [name]
    assert np.array_equal(from_matrix(model.chains["features"][0]["m"]), values)


def test_support_vectors_take_32_bits(content):
    kernels = [
        stage for stage in decode_model(content).chains["prediction"] if stage["kind"] == "rbf"
    ]
    assert {stage["vectors"].values.typecode for stage in kernels} == {"f"}


def test_the_id_is_the_start_of_the_checksum(content):
    assert hashlib.sha256(content[:-32]).hexdigest()[:12] == decode_model(content).id


@given(st.data())
def test_any_truncation_is_named(content, data):
    with pytest.raises(StreetnoseError, match="truncated"):
        decode_model(content[: data.draw(st.integers(0, len(content) - 1))])


@given(st.data())
def test_any_changed_bit_is_refused(content, data):
    altered = bytearray(content)
    altered[data.draw(st.integers(0, len(content) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(StreetnoseError):
        decode_model(bytes(altered))


def test_each_fault_has_its_own_message(content, tmp_path):
    for faulty, cause in [
        (content[:-40] + b"\x55" * 8 + content[-32:], "altered"),
        (content + b"\n", "altered"),
        (content[:4] + b"\x03\0\0\0" + content[8:], "version 3, newer.*upgrade"),
        (b"time,no2\n" * 9, "not a streetnose model"),
        (resealed(content, lambda _: b"[" * 200_000), "malformed"),
    ]:
        with pytest.raises(StreetnoseError, match=cause):
            decode_model(faulty)
    with (tmp_path / "big.snm").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(StreetnoseError, match="too large"):
        read_model(str(tmp_path / "big.snm"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda h: h["prediction"][0].update(kind="wavelet"), "stage 'wavelet'; upgrade"),
        (lambda h: h["prediction"][1].update(gamma=9.0), "check vectors"),
        (lambda h: h["prediction"][1].update(columns=[99]), "rbf stage is malformed"),
        (lambda h: h["prediction"][1]["vectors"].update(shape=[10**9, 9]), "outside the file"),
        (lambda h: h["prediction"].pop(), "one number a row"),
        (lambda h: h["checks"].clear(), "check vectors"),
        (lambda h: h["channels"].pop(), "malformed"),
    ],
)
def test_a_wrong_model_with_a_right_checksum_is_refused(content, change, cause):
    with pytest.raises(StreetnoseError, match=cause):
        Predictor(decode_model(resealed(content, change)), plain_ops)
