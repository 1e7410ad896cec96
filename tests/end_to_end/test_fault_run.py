from fault_run import fault_run


def test_no_reading_is_lost_or_altered_in_a_short_fault_run(tmp_path):
    figures = fault_run(tmp_path, outage=3000, others=2000, kills=10, rounds=1)
    assert figures["received"] == figures["stored"] > 5000
    assert figures["kill -9 of the node"] == 10
    assert figures["times corrected"] > 100
    assert figures["flagged as missing"] >= 4
    assert max(figures["resident MB"]) - min(figures["resident MB"]) < 1
