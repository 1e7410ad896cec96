"""Drift among Amsterdam's 16 nodes, of which the publishers say that one read double."""

import pandas as pd
import pytest

from streetnose.trainer.drift import find_drift, read_fleet

pytestmark = pytest.mark.parametrize("nodes", [None, ["waag_*"]])


@pytest.fixture
def amsterdam(real_data):
    return real_data / "amsterdam/urbanairq_no2_final.csv"


def test_the_node_that_read_double_ranks_first(amsterdam, nodes):
    first = find_drift(read_fleet(amsterdam, nodes=nodes))[0]
    assert (first.node, first.is_flagged) == ("waag_1184838", True)
    assert first.gain > 1.5
    assert abs(first.since - pd.Timestamp("2016-06-15", tz="UTC")) <= pd.Timedelta(days=2)


def test_none_is_flagged_side_by_side(amsterdam, nodes):
    findings = find_drift(read_fleet(amsterdam, nodes=nodes, until="2016-06-10"))
    assert sum(own.score is not None for own in findings) >= 16
    assert not any(own.is_flagged for own in findings)
