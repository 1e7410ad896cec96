import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec

import pytest

from streetnose.edge.linux.lean import defer


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """A package `heavy`, and how often its code has run."""
    (tmp_path / "heavy").mkdir()
    (tmp_path / "heavy/part.py").write_text("SIZE = 2")
    (tmp_path / "heavy/__init__.py").write_text(
        "import sys, time\nsys.heavy_runs.append(1)\ntime.sleep(0.01)\nName, VALUE = str, 7"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "heavy_runs", [], raising=False)
    yield sys.heavy_runs
    for name in ("heavy", "heavy.part"):
        sys.modules.pop(name, None)


def test_a_deferred_module_runs_once_and_only_when_it_is_used(runs):
    defer("heavy", Name=object)
    import heavy
    from heavy import Name

    assert (Name, runs) == (object, [])
    assert find_spec("heavy") and import_module("heavy.part").SIZE == 2
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: heavy.VALUE, range(4))) == [7] * 4
    assert (heavy.Name, runs) == (str, [1])
    assert not hasattr(heavy, "absent")


def test_a_module_that_is_loaded_or_absent_is_left_alone(runs):
    heavy = import_module("heavy")
    defer("heavy", Name=object)
    assert sys.modules["heavy"] is heavy and heavy.Name is str
    for name in ("no_such_module", "no_such_package.part"):
        defer(name)
        assert name not in sys.modules
