import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.edge.linux.broker_config import Broker
from streetnose.edge.linux.channel_config import Channel
from streetnose.edge.linux.config import read_config
from streetnose.protocol.errors import StreetnoseError

GOOD = """node = "kerb"
model = "no2.snm"
[mqtt]
broker = "air.example"
[channels.we]
chip = "ads1115"
input = 2
"""


def read(folder, text):
    (folder / "node.toml").write_text(text)
    return read_config(folder / "node.toml")


def test_defaults(tmp_path):
    config = read(tmp_path, GOOD)
    assert config.broker == Broker("air.example", 8883, tls=True)
    assert config.hardware.channels == [
        Channel("we", "ads1115", 0x48, 2, gain=1, scale=1, offset=0)
    ]
    assert (config.period, config.sample_every, config.engine) == (60, 1, None)
    assert (config.state_folder, config.kept_readings) == (tmp_path / "state/node-kerb", 43200)
    assert config.models == [tmp_path / "no2.snm"]


def test_a_file_saved_on_windows(tmp_path):
    assert read(tmp_path, "\ufeff" + GOOD.replace("\n", "\r\n")).node == "kerb"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("model", "modle", "unknown key `modle`; did you mean `model`"),
        ("input = 2", "input = 2\nscal = 1", r"`scal` in \[channels.we\]; did you mean `scale`"),
        ("[mqtt]", "[mqt]", "did you mean `mqtt`"),
        ("input = 2", "", "`input` in .* is missing"),
        ("input = 2", "input = 4", "one of 0, 1, 2, 3, not 4"),
        ("input = 2", "input = true", "one of 0, 1, 2, 3"),
        ("input = 2", "input = 2\ngain = 3", '"2/3", 1, 2, 4, 8, 16'),
        ("input = 2", "input = 2\nscale = 0", "must not be zero"),
        ("input = 2", "input = 2\noffset = nan", "must be a number"),
        ("input = 2", "input = 2\naddress = 48", "0x48, 0x49"),
        ("input = 2", 'input = 2\n[channels.b]\nchip = "ads1115"\ninput = 2', "same input"),
        ("ads1115", "mcp3208", '"ads1115", "ads1015", "mcp3008", "sht4x", "bme280"'),
        ("chip", "chpi", "did you mean `chip`"),
        ("input = 2", "input = 2\nagainst = 1", "it has 0 against 1, 0 against 3"),
        ("input = 2", 'input = 2\nkind = "resistance"\nload = 1e4', "`supply` .* is missing"),
        ("input = 2", 'kind = "cell"\nworking = 1\nauxiliary = 1', "same input"),
        ("input = 2", 'input = 2\n[channels.b]\nchip = "ads1015"\ninput = 1', "same `chip`"),
        ('"ads1115"', '"mcp3008"\ngain = 2', "no setting of an mcp3008"),
        ("input = 2", "input = 2\nload = 1e4", 'goes with kind = "resistance"'),
        ('"ads1115"', '"mcp3008"\nselect = "D8"', "a free pin"),
        (
            '"ads1115"\ninput = 2',
            '"mcp3008"\ninput = 2\n[channels.b]\nchip = "mcp3008"\ninput = 1\nselect = "D5"',
            "each needs a `select`",
        ),
        ("[mqtt]", '[mqtt]\nkey_file = "key.pem"', "needs a `cert_file`"),
        ("[mqtt]", '[mqtt]\nhome_assistant = "a/#"', "topic prefix"),
        ("[mqtt]", "[outbox]\nkeep = 30\n[mqtt]", "`keep` in .outbox. is wrong"),
        ('"kerb"', '"a/#"', "node name"),
        ('"kerb"', '"kerb"\nperiod = 60', 'like "500ms", "60s"'),
        ('"kerb"', '"kerb"\nsample_every = "2m"', "longer than `period`"),
        ('"kerb"', '"kerb"\nengine = "tflite"', '"builtin", "onnx"'),
        ('"kerb"', "kerb", "not valid TOML.*line 1"),
        ("air.example", "http://air.example:80", "mqtts://host"),
        ("air.example", "air.example:port", "mqtts://host"),
    ],
)
def test_each_mistake_is_named(tmp_path, old, new, cause):
    with pytest.raises(StreetnoseError, match=cause):
        read(tmp_path, GOOD.replace(old, new))


def test_a_password_is_never_repeated(tmp_path):
    with pytest.raises(StreetnoseError) as caught:
        read(tmp_path, GOOD.replace("air.example", "mqtts://me:hunter2@air.example"))
    config = read(tmp_path, GOOD.replace("[mqtt]", '[mqtt]\nusername="me"\npassword="hunter2"'))
    assert "hunter2" not in str(caught.value) + repr(config)


@given(
    st.sampled_from(['"kerb"', '"no2.snm"', '"air.example"', '"ads1115"', "= 2"]),
    st.sampled_from(["1.5", "true", "[1]", "{}", "[[1]]", "{a=1}", '""', "2020-01-01", "inf"]),
)
def test_a_value_of_the_wrong_type_is_a_clear_error(tmp_path_factory, old, new):
    with pytest.raises(StreetnoseError, match="must be"):
        read(tmp_path_factory.mktemp("c"), GOOD.replace(old, "=" * old.startswith("=") + new))
