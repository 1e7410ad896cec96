import os

import pytest

from streetnose.export.output import write_atomically
from streetnose.protocol.errors import StreetnoseError


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "m", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(StreetnoseError, match="No space"):
        write_atomically(tmp_path / "m", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(StreetnoseError, match="not a regular file"):
        write_atomically(tmp_path / "pipe", b"new")
