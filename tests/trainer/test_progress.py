import io
import threading

import pytest

from streetnose import trainer
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer import progress
from streetnose.trainer.progress import each, step


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self._is_terminal, self._changed = is_terminal, threading.Condition()

    def isatty(self):
        return self._is_terminal

    def write(self, text):
        with self._changed:
            self._changed.notify_all()
            return super().write(text)

    def shows(self, text):
        with self._changed:
            return self._changed.wait_for(lambda: text in self.getvalue(), 30)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.001)
    monkeypatch.setenv("TERM", "xterm")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_outermost_counted_step_is_shown_as_text(impatient, monkeypatch, is_terminal):
    monkeypatch.setattr("sys.stderr", screen := Screen(is_terminal))
    with trainer.show_progress(), step("work"):
        assert screen.shows("work (")
        for number in each("[red]units", range(4)):
            with step("reading", 10):
                assert screen.shows(f"[red]units, {25 * number}%")
    assert ("\x1b" in screen.getvalue()) == is_terminal


def test_an_error_leaves_no_step_behind(impatient, monkeypatch):
    monkeypatch.setattr("sys.stderr", screen := Screen(False))
    with trainer.show_progress():
        with pytest.raises(StreetnoseError) as kept:
            trainer.train(["absent.csv", "other.csv"], "no2")
        with step("next"):
            assert screen.shows("next (")
    assert "absent.csv" in str(kept.value)


def test_python_is_silent_unless_asked(impatient, capsys, training, simulated):
    trainer.predict(training.model, simulated[0])
    assert capsys.readouterr().err == ""
    with trainer.show_progress():
        trainer.train(simulated[0], "no2", simulated[1])
    assert " s)\n" in capsys.readouterr().err
