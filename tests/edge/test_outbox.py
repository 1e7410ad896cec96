import json
import shutil
import sqlite3
from contextlib import closing

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetnose.edge.linux.delivery import folder as folder_module
from streetnose.edge.linux.delivery import outbox as outbox_module
from streetnose.edge.linux.delivery.outbox import Outbox, Place
from streetnose.edge.linux.problems import Problems
from streetnose.protocol.errors import StreetnoseError
from streetnose.protocol.messages import Reading, format_time
from streetnose.protocol.ranges import Ranges

from support import ROOT


class Node:
    """An outbox and its clock. Each reading has a `value` that no other has."""

    def __init__(self, folder, keep=1000):
        self.folder, self.keep = folder, keep
        self.made, self.error, self.boot = 0, 0, "first"
        self.start()

    def utc(self, moment):
        return 1e9 + moment + self.error

    def is_synced(self):
        return not self.error

    def start(self):
        self.problems = Problems()
        self.outbox = Outbox(self.folder, self.keep, self, self.boot, self.problems)

    def restart(self):
        self.outbox.close()
        self.start()

    def make(self, count):
        places = []
        for _ in range(count):
            self.made += 1
            moment = 60 * self.made
            fields = {"time": format_time(self.utc(moment)), "clock_synced": self.is_synced()}
            fields |= {"value": self.made, "padding": "x" * 300}
            places.append(self.outbox.add(Reading(moment, fields), {"after": self.made}))
        return places

    def deliver(self):
        messages = []
        for outbox, unsent in self.outbox.unsent().items():
            while unsent:
                place = Place(outbox, unsent.pop_lowest())
                if message := self.outbox.release(place):
                    messages.append(json.loads(message))
                    self.outbox.acknowledge(place)
        return messages

    def values(self):
        return [message["value"] for message in self.deliver()]

    @property
    def complaints(self):
        return " ".join(self.problems.lines())

    @property
    def file(self):
        return max(self.folder.glob("*.db"))


@pytest.fixture
def node(tmp_path):
    own = Node(tmp_path / "state")
    yield own
    own.outbox.close()


def test_numbers_backlog_and_memory_outlast_a_restart(node):
    first = node.make(3)
    node.outbox.acknowledge(first[1])
    node.restart()
    assert node.outbox.memory == {"after": 3}
    assert node.make(1) == [(first[0].outbox, 4)]
    assert [(m["seq"], m["value"]) for m in node.deliver()] == [(1, 1), (3, 3), (4, 4)]


def test_a_lost_outbox_starts_under_a_new_id(node):
    (before,) = node.make(1)
    node.outbox.close()
    shutil.rmtree(node.folder)
    node.start()
    assert node.make(1)[0].outbox != before.outbox


def test_a_folder_that_is_deleted_under_a_running_node_is_written_again(node):
    node.make(3)
    shutil.rmtree(node.folder)
    node.make(2)
    node.restart()
    assert node.values() == [1, 2, 3, 4, 5]


def crash(node, tmp_path):
    """Leave the files as a killed process does."""
    shutil.copytree(node.folder, tmp_path / "crashed")
    node.outbox.close()
    shutil.rmtree(node.folder)
    (tmp_path / "crashed").rename(node.folder)


def test_a_kill_keeps_the_id_and_a_power_cut_does_not_trust_it(node, tmp_path):
    places = node.make(50)
    crash(node, tmp_path)
    node.start()
    client = node.outbox.client
    places += node.make(50)
    assert places[-1] == (places[0].outbox, 100)

    crash(node, tmp_path)
    (log,) = node.folder.glob("*-wal")
    log.write_bytes(log.read_bytes()[:20_000])
    node.boot = "second"
    node.start()
    assert (node.outbox.client, node.outbox.memory is None) == (client, False)
    places += node.make(5)
    node.outbox.close()
    node.file.write_bytes(b"its successor is lost as well")
    node.start()
    assert len({*places, *node.make(5)}) == 110


def test_many_power_cuts_leave_few_files_open_and_all_expire(tmp_path):
    node = Node(tmp_path / "state", keep=90)
    descriptors = psutil.Process().num_fds()
    for boot in range(70):
        node.make(2)
        node.deliver()
        node.make(1)
        assert psutil.Process().num_fds() <= descriptors + 2
        crash(node, tmp_path)
        node.boot = str(boot)
        node.start()
    assert 30 <= len(list(node.folder.glob("*.db"))) <= 35


def test_a_retained_id_that_the_card_never_saw_also_shows_an_older_copy(node, monkeypatch):
    before = node.make(5)
    node.restart()
    retained = json.dumps({"outbox": "0123456789abcdef", "seq": 1}).encode()
    with monkeypatch.context() as full:
        full.setattr(folder_module, "free_bytes", lambda _: 0)
        node.outbox.compare(retained)
        node.restart()
    node.outbox.compare(retained)
    messages = node.deliver()
    assert [m["value"] for m in messages] == [1, 2, 3, 4, 5]
    assert before[0].outbox not in {m["outbox"] for m in messages}


def test_a_file_that_was_locked_at_the_start_is_opened_later(node):
    (place,) = node.make(1)
    node.outbox.close()
    with closing(sqlite3.connect(node.file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        node.start()
        assert not node.outbox.gone(place.outbox, Ranges([(1, 1)]))
    node.make(12)
    assert node.values() == list(range(1, 14))


def test_a_time_that_cannot_be_made_final_is_not_sent(node):
    node.error = 99
    (place,) = node.make(1)
    database = node.outbox._current._database
    database.execute("PRAGMA query_only = ON")
    assert node.outbox.release(place) is None
    database.execute("PRAGMA query_only = OFF")
    assert node.values() == [1]


def test_two_nodes_cannot_share_a_folder(node):
    with pytest.raises(StreetnoseError, match="already running"):
        Node(node.folder)


@pytest.mark.parametrize("made_offline", [0, 2, 9])
def test_an_older_copy_is_found_out_by_what_the_broker_kept(node, tmp_path, made_offline):
    node.make(3)
    node.deliver()
    node.outbox.close()
    shutil.copytree(node.folder, tmp_path / "image")
    node.start()
    node.make(5)
    published = node.deliver()
    retained = json.dumps(published[-1]).encode()
    node.outbox.compare(retained)
    assert node.outbox.id == published[-1]["outbox"]

    node.outbox.close()
    shutil.rmtree(node.folder)
    shutil.copytree(tmp_path / "image", node.folder)
    node.start()
    node.make(made_offline)
    node.outbox.compare(retained)
    node.make(1)
    node.restart()
    later = node.deliver()
    assert [m["value"] for m in later] == list(range(9, 10 + made_offline))
    assert published[-1]["outbox"] not in {m["outbox"] for m in later}
    assert [own["last"] for own in node.outbox.held()] == [3, made_offline + 1]


def test_sent_readings_expire_long_after_they_were_sent_and_unsent_ones_never(tmp_path):
    node = Node(tmp_path, keep=60)
    node.make(200)
    assert node.values() == list(range(1, 201))
    for _ in range(59):
        node.make(1)
        node.deliver()
    assert node.outbox.held()[0]["first"] == 1
    sizes = set()
    for _ in range(6):
        for _ in range(50):
            node.make(1)
            node.deliver()
        node.restart()
        sizes.add(node.file.stat().st_size)
    (held,) = node.outbox.held()
    assert 60 <= held["last"] - held["first"] + 1 <= 64
    assert node.outbox.gone(held["id"], Ranges([(1, 600)])).runs == [
        (1, held["first"] - 1),
        (560, 600),
    ]
    assert len(sizes) == 1


def test_a_file_whose_readings_have_expired_is_removed(tmp_path):
    node = Node(tmp_path, keep=5)
    node.make(2)
    node.outbox.compare(json.dumps({"outbox": node.outbox.id, "seq": 9}).encode())
    node.deliver()
    node.make(7)
    assert [path.name for path in tmp_path.glob("*.db")] == [f"outbox-2-{node.outbox.id}.db"]


@pytest.mark.parametrize("error", [-3e8, 7200])
def test_times_are_corrected_once_the_clock_is_set_unless_they_were_seen(node, error):
    node.error = error
    seen, *_ = node.make(1)
    wrong = node.outbox.release(seen)
    node.make(700)
    node.restart()
    node.error = 0
    node.make(1)
    node.boot = "second"
    node.restart()
    first, *others = node.deliver()
    assert (first, first["clock_synced"]) == (json.loads(wrong), False)
    assert [m["time"] for m in others] == [format_time(1e9 + 60 * n) for n in range(2, 703)]
    assert all(m["clock_synced"] for m in others)


def test_a_time_from_another_boot_keeps_its_flag(node):
    node.error = -3e8
    node.make(2)
    node.boot, node.error = "second", 0
    node.restart()
    node.make(1)
    assert [m["clock_synced"] for m in node.deliver()] == [False, False, True]


def fill_disk(node, monkeypatch):
    """SQLite reports a full disk when a file reaches this limit."""
    node.outbox._current._database.execute("PRAGMA max_page_count = 1")
    monkeypatch.setattr(folder_module, "free_bytes", lambda _: 0)


@pytest.mark.parametrize("more", [0, 11])
def test_with_a_full_disk_readings_go_on_in_memory_until_there_is_room(node, monkeypatch, more):
    places = node.make(20)
    with monkeypatch.context() as full:
        fill_disk(node, full)
        places += node.make(20)
        assert "memory only" in node.complaints
        assert "disk is full" in node.complaints
        assert not node.outbox.is_stored()
    places += node.make(more)
    assert bool(node.complaints) == (more == 0)
    node.restart()
    assert node.values() == list(range(1, 41 + more))
    assert len(set(places)) == 40 + more


def test_a_restart_on_a_full_disk_repeats_no_number(node, monkeypatch):
    places = node.make(20)
    with monkeypatch.context() as full:
        fill_disk(node, full)
        places += node.make(20)
        node.restart()
    places += node.make(20)
    assert len(set(places)) == 60


def test_memory_is_bounded_while_nothing_can_be_written(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "MAX_UNSENT_IN_MEMORY", 30)
    monkeypatch.setattr(outbox_module, "MAX_SENT_IN_MEMORY", 10)
    (tmp_path / "file").touch()
    node = Node(tmp_path / "file/state")
    node.make(50)
    assert "memory only" in node.complaints
    assert (node.outbox.lost, node.values()) == (20, list(range(21, 51)))
    node.make(1)
    assert node.outbox.held()[0]["first"] == 42


@pytest.mark.parametrize("content", [b"", b"not a database" * 500])
def test_a_file_beyond_reading_is_set_aside(node, content):
    (before,) = node.make(1)
    node.outbox.close()
    node.file.write_bytes(content)
    node.start()
    assert "set aside" in node.complaints
    assert len(list(node.folder.glob("*.corrupt"))) == 1
    assert node.make(1)[0].outbox != before.outbox
    assert node.values() == [2]


def test_most_of_a_truncated_file_is_still_delivered(node):
    node.make(100)
    node.outbox.close()
    node.file.write_bytes(node.file.read_bytes()[:-5000])
    node.start()
    node.make(1)
    values = node.values()
    assert (values[:80], values[-1]) == (list(range(1, 81)), 101)
    assert node.outbox.lost == 101 - len(values) > 0
    assert "is corrupt" in node.complaints


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("whole"))
    places = node.make(40)
    messages = {place: json.loads(node.outbox.release(place)) for place in places}
    node.outbox.close()
    return node.file, messages


@settings(max_examples=150)
@given(st.floats(0, 1), st.binary(min_size=1, max_size=40))
def test_damage_anywhere_alters_nothing_and_stops_nothing(stored, tmp_path_factory, where, noise):
    (whole, messages), folder = stored, tmp_path_factory.mktemp("damaged")
    content = bytearray(whole.read_bytes())
    start = int(where**3 * (len(content) - len(noise)))  # mostly in the pages of structure
    content[start : start + len(noise)] = noise
    (folder / whole.name).write_bytes(content)
    node = Node(folder)
    node.made = 100
    places = node.make(3)
    delivered = {(m["outbox"], m["seq"]): m for m in node.deliver()}
    node.outbox.close()
    assert [delivered.pop(place)["value"] for place in places] == [101, 102, 103]
    assert not messages.keys() & places
    assert all(messages[place] == message for place, message in delivered.items())
    assert len(delivered) == 40 or node.complaints


def test_a_newer_format_is_left_alone(node):
    node.make(1)
    node.outbox.close()
    newer = node.file
    with closing(sqlite3.connect(newer)) as database:
        database.execute("PRAGMA user_version = 99")
    content = newer.read_bytes()
    node.start()
    node.make(1)
    assert "newer than this release" in node.complaints
    assert newer.read_bytes() == content


def test_the_first_released_outbox_opens_whole(tmp_path):
    node = Node(shutil.copytree(ROOT / "tests/released/outbox-1/replay-kerb", tmp_path / "state"))
    expected = (ROOT / "tests/released/outbox-1/readings.jsonl").read_text().splitlines()
    assert node.outbox.memory["station"]
    assert node.deliver() == [json.loads(line) for line in expected]
    assert not node.complaints
