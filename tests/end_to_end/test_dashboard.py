"""The dashboard, as Chromium shows it."""

import http.client
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from streetnose.trainer.store import schema
from streetnose.trainer.store.database import Store
from streetnose.trainer.store.ledger import Ledger

from stored import notice, put, reading, recent
from support import BIN

HOSTILE = "\"'><img src=x onerror=alert(1)>{{7*7}}&name=../"


@contextmanager
def serving(*words):
    command = [BIN / "streetnose", *words, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            # The demo shows progress before its address.
            note = next(line for line in process.stderr if not re.search(r" \(\d+ s\)$", line))
            yield re.search(r"http://127\.0\.0\.1:\d+/", note)[0], process
        finally:
            process.kill()


@pytest.fixture
def page(browser):
    """Nothing may come from elsewhere, run as a script, or break the page's own policy."""
    page, asked, faults = browser.new_page(viewport={"width": 390, "height": 800}), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda said: "ERR_CONNECTION" in said.text or faults.append(said.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    yield page
    page.close()
    assert all(own.startswith(("http://127.0.0.1:", "data:")) for own in asked)
    assert not faults


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_fleet_and_a_node_with_its_flags_and_model_changes(place, page):
    start = int(time.time()) - 60 * 200
    history = [reading(n, start=start, no2_model="ab"[n > 90] * 12) for n in range(1, 190)]
    history += [
        reading(n, start=start, no2_model="b" * 12, no2_quality="stuck") for n in range(190, 200)
    ]
    put(place, [*history, *recent(30, "alley")])
    with serving("dashboard", "--store", place) as (url, _):
        page.goto(url)
        assert page.locator(".card h2").all_inner_texts() == ["kerb", "alley"]
        assert "1 of 2 needs attention" in page.inner_text("#headline")
        assert fits(page)
        page.click(".trouble")
        assert page.locator("rect.flag").count() == page.locator("path.change").count() == 1
        assert re.search("95% uncertainty.*stuck.*Model b{12}", page.inner_text("figcaption"), re.S)
        assert page.locator("path.line").bounding_box()["height"] > 100
        assert fits(page)
        for span in ("Week", "Month", "Year"):
            page.click(f"text={span}")
            assert page.locator("path.change").count() == 1


def test_a_node_with_no_model_shows_its_channels(tmp_path, page):
    put(
        tmp_path / "db",
        [own._replace(payload=re.sub(rb'"no2_[^,]*,', b"", own.payload)) for own in recent(9)],
    )
    with serving("dashboard", "--store", tmp_path / "db") as (url, _):
        for span in ("day", "year"):
            page.goto(f"{url}node?name=kerb&span={span}")
            assert page.inner_text("figure h2") == "WE raw"


def test_it_updates_by_itself_and_says_when_it_cannot(tmp_path, page):
    *first, last = recent(7)
    put(tmp_path / "db", first)
    with serving("dashboard", "--store", tmp_path / "db") as (url, process):
        page.goto(url)
        expect(page.locator(".value b")).to_have_text("6.00")
        put(tmp_path / "db", [last])
        expect(page.locator(".value b")).to_have_text("7.00", timeout=30_000)
        process.kill()
        expect(page.locator("#stale")).to_be_visible(timeout=30_000)


def test_hostile_text_stays_text(tmp_path, page):
    place, odd = tmp_path / "db", dict.fromkeys(("no2_ppb", "no2_quality", "no2_model"), HOSTILE)
    put(place, [*recent(3, "..", **odd), notice("health", "..", problems=[HOSTILE])])
    put(place, recent(3, HOSTILE))
    # The collector refuses such a name, but another program may write to the database.
    with Store(place, writable=True) as store, store.transaction() as database:
        store.put(database, schema.outboxes, [(HOSTILE, "ab", 0, Ledger().encode())], "kept")
    with serving("dashboard", "--store", place, "--title", HOSTILE) as (url, _):
        for name in (HOSTILE, ".."):
            page.goto(url)
            assert "3 foreign" in page.inner_text("main")
            page.get_by_text(name, exact=True).and_(page.locator("h2")).click()
            assert page.inner_text("#headline b") == name
            assert (page.locator("img").count(), fits(page)) == (0, True)
        assert page.inner_text(".concern >> nth=-1") == HOSTILE


def test_it_only_reads_and_only_for_this_machine(tmp_path):
    put(tmp_path / "db", recent(3))
    with serving("dashboard", "--store", tmp_path / "db") as (url, _):

        def answer(method, path, **headers):
            link = http.client.HTTPConnection(url.split("/")[2])
            link.request(method, path, headers=headers)
            return link.getresponse().status

        assert answer("GET", "/") == 200
        assert answer("POST", "/") == 405
        assert answer("GET", "/", Host="other.invalid") == 403
        assert answer("GET", "/node?name=absent") == 404


def test_the_demos_town_keeps_running(page):
    with serving("demo", "--dashboard") as (url, process):
        page.goto(url)
        assert page.locator(".trouble h2").all_inner_texts() == ["harbour", "ring-road"]
        expect(page.get_by_text(re.compile(r"^\d s ago")).first).to_be_visible(timeout=30_000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_a_large_fleet_is_searched_and_keeps_its_place_as_it_renews(tmp_path, page):
    messages = [own for number in range(300) for own in recent(2, f"high-street-{number:03}")]
    put(tmp_path / "db", [*messages, notice("health", "nose", on_request=True)])

    def renewed():
        page.evaluate("document.querySelector('#nodes').dataset.old = 1")
        expect(page.locator("[data-old]")).to_have_count(0, timeout=30_000)

    with serving("dashboard", "--store", tmp_path / "db") as (url, _):
        page.goto(url)
        (card := page.locator(".card").nth(200)).scroll_into_view_if_needed()
        before = card.bounding_box()
        renewed()
        assert (card.bounding_box(), fits(page)) == (before, True)
        page.fill("#find", "Street-29")
        renewed()
        assert page.locator(".card:visible").count() == 10
        page.keyboard.type("x")
        expect(page.locator("#none")).to_be_visible()
