import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.protocol.durations import parse_duration
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import Reading, ReadingWriter
from streetnose.protocol.topics import Topics

from support import strict_json


@given(st.floats(), st.text())
def test_a_reading_is_strict_json_with_null_for_missing(training, value, suffix):
    writer = ReadingWriter("kerb", ["c" + suffix], [training.model])
    fields = writer.fields(86400, True, [(value, 1, "ok")], "ok", set(), [value])
    first = strict_json(Reading(0, fields).encode("ab", 7))
    assert (first["outbox"], first["seq"], first["time"]) == ("ab", 7, "1970-01-02T00:00:00Z")
    expected = pytest.approx(value, rel=1e-6) if math.isfinite(value) else None
    assert first["no2_ppb"] == expected
    assert first["c" + suffix] == expected


@pytest.mark.parametrize("name", ["time", "no2_ppb", "no2_quality", "raw_quality"])
def test_a_channel_cannot_overwrite_a_field(training, name):
    with pytest.raises(StreetnoseError, match=name):
        ReadingWriter("kerb", [name], [training.model])


@pytest.mark.parametrize("name", ["a/b", "#", "+", "", "$SYS", "a b", "a\0", "x" * 65])
def test_a_name_cannot_shape_a_topic(name):
    with pytest.raises(StreetnoseError, match="node name"):
        Topics(name)


def test_a_prefix_may_have_levels():
    assert Topics("kerb-1", "city/air").readings == "city/air/kerb-1/readings"


@given(st.integers(1, 300), st.sampled_from([("ms", 0.001), ("s", 1), (" min", 60), ("H", 3600)]))
def test_durations(count, unit):
    assert parse_duration(f"{count}{unit[0]}") == count * unit[1]


@pytest.mark.parametrize("text", ["60", "s", "-1s", "0s", "nans", "infh", "1 week"])
def test_what_is_no_duration(text):
    with pytest.raises(StreetnoseError, match="60s"):
        parse_duration(text)
