import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetnose.protocol.backfill import decode_request, encode_request
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.ranges import Ranges

from support import schema

RUNS = st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), max_size=8)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


def numbers(runs):
    return {number for first, last in runs for number in range(first, last + 1)}


@given(RUNS, RUNS)
def test_ranges_behave_as_a_set(added, removed):
    ranges, expected = Ranges(added).without(Ranges(removed)), numbers(added) - numbers(removed)
    assert {number for number in range(62) if number in ranges} == numbers(ranges.runs) == expected
    assert ranges.count() == len(expected)
    assert len(ranges.runs) == sum(number - 1 not in expected for number in expected)
    assert [ranges.pop_lowest() for _ in expected] == sorted(expected)
    assert not ranges


@given(RUNS)
def test_a_request_comes_back_as_it_was_sent(runs):
    request = encode_request("0a1b", Ranges(runs))
    schema("backfill-request").validate(json.loads(request))
    outbox, wanted = decode_request(request.encode())
    assert (outbox, numbers(wanted.runs)) == ("0a1b", numbers(runs))


@given(st.just("ab") | ANY_JSON, ANY_JSON)
def test_anything_else_is_refused_or_valid(outbox, runs):
    try:
        found, wanted = decode_request(json.dumps({"outbox": outbox, "ranges": runs}).encode())
    except StreetnoseError:
        return
    assert found == outbox
    assert all(type(end) is int and end > 0 for run in wanted.runs for end in run)


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"\xff",
        b"[" * 5000,
        b'{"outbox": "../x", "ranges": [[1, 2]]}',
        b'{"outbox": "ab", "ranges": [[2, 1]]}',
        b'{"outbox": "ab", "ranges": [[1, 1e99]]}',
        json.dumps({"outbox": "ab", "ranges": [[1, 1]] * 101}).encode(),
        b'{"outbox": "ab", "ranges": [[1, 2]]}' + b" " * 9000,
    ],
    ids=range(8),
)
def test_what_is_no_request(payload):
    with pytest.raises(StreetnoseError, match="pairs of first and last"):
        decode_request(payload)
