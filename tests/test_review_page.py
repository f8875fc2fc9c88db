"""The review page, in a real browser and on the real Neo4j."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from page_helpers import (
    CANDIDATES,
    FACTS,
    MARKUP,
    RIGHT,
    TOWNS,
    WRONG,
    served,
    store_list,
    violations,
    watched,
)
from playwright.sync_api import expect
from store_helpers import candidate, rows, run, snapshot, stored_candidates, stored_facts
from test_store_removal import OWN_GRAPH

from kgstore.service.page import desk
from kgstore.service.page.app import create_page_app
from kgstore.service.session import Session
from kgstore.store.batches import Batch

TOKEN = "the-printed-token"
EDGES = [(edge.head, edge.relation, edge.tail) for edge in CANDIDATES]
expect.set_options(timeout=30_000)


@contextmanager
def link(*, write=False):
    with (
        Session() as session,
        served(create_page_app(own := desk.Desk(session, write=write), TOKEN)) as address,
    ):
        yield f"{address}/?token={TOKEN}"
        own.settle()


@pytest.fixture
def address(store):
    store_list(store)
    with link() as address:
        yield address


@pytest.fixture
def page(chromium, address):
    with watched(chromium, address) as page:
        page.locator(".current .why").wait_for(state="attached")
        yield page


def marks(page, *texts):
    for place, text in enumerate(texts):
        expect(page.locator("#list .mark").nth(place)).to_have_text(text)


def test_the_keyboard_alone_decides_skips_and_undoes(page, store):
    expect(page.locator("h1")).to_have_text("About 31 of the 64 edges should be right")
    expect(page.locator("#basis")).to_contain_text("from the graph alone")
    for key in "asr":
        page.keyboard.press(key)
    marks(page, "Accepted", "", "Rejected")
    assert EDGES[0] in stored_facts(store) and store.rejections() == [EDGES[2]]
    expect(page.locator("#basis")).to_contain_text("corrected by 2 reviews")
    moved = next(own.confidence for own in store.candidates() if own.head == "ng")
    assert moved < 0.94
    expect(page.locator("#list .number").nth(1)).to_have_text(f"{int(100 * moved)}%")

    for undone in (("Accepted", "", ""), ("", "", "")):
        page.keyboard.press("u")
        marks(page, *undone)
    assert stored_facts(store) == set(FACTS) and stored_candidates(store) == EDGES
    page.keyboard.press("ArrowDown")
    expect(page.locator(".current .edge")).to_have_text("Nigeria borders Oman")
    page.focus("#search")
    page.keyboard.type("ar")
    assert not store.batches()


def test_a_reload_or_a_second_tab_loses_and_repeats_nothing(page, address, store):
    other = page.context.new_page()
    other.route("**/state?*", lambda route: route.abort())  # so that it stays out of date
    other.goto(address)
    other.locator(".current").wait_for()
    page.keyboard.press("r")
    page.reload()
    expect(page.locator("#context")).to_contain_text("0 accepted and 1 rejected")
    other.keyboard.press("a")
    expect(other.locator("#failure")).to_contain_text("decided elsewhere")
    assert store.rejections() == [EDGES[0]] and len(store.batches()) == 1

    page.get_by_role("link", name="Decided").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#matches")).to_have_text("Nothing has been decided yet.")
    assert stored_candidates(store) == EDGES


def test_the_page_follows_other_commands(page, cli, store):
    cli.json("accept", *EDGES[1])
    marks(page, "", "Decided elsewhere")
    page.keyboard.press("a")
    marks(page, "Accepted")
    cli.json("undo")
    marks(page, "")
    store.write_run(run("two", "predict"), [candidate("om", "borders", "ro", 0.99)])
    expect(page.locator("nav a").first).to_have_attribute("data-count", "64")
    page.click("#more")
    expect(page.locator(".edge").nth(25)).to_have_text("Oman borders Romania")


def test_a_restart_keeps_decisions_and_one_that_is_not_stored_says_so(chromium, store):
    store_list(store)
    command = [Path(sys.executable).with_name("kgstore"), "review", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads("".join(process.stdout.readline() for _ in range(4)))["url"]
            with watched(chromium, url) as page:
                page.get_by_role("button", name="Accept (A)").first.click()
                marks(page, "Accepted")
                process.send_signal(signal.SIGINT)
                assert process.wait(30) == 0
                page.keyboard.press("a")
                marks(page, "Accepted", "Not stored")
                expect(page.locator("#failure")).to_contain_text("is not running")
        finally:
            process.kill()
    with link() as address, watched(chromium, address) as page:
        expect(page.locator(".current .edge")).to_have_text("Nigeria borders Oman")
        page.keyboard.press("u")
        expect(page.locator(".current .edge")).to_contain_text("Romania borders")
    assert stored_facts(store) == set(FACTS)


def test_filters_are_in_the_address_and_survive_back_and_reload(page):
    page.fill("#search", "town1")
    page.select_option("#relation", "near")
    page.fill("#least", "53")
    expect(page.locator("h1")).to_have_text("About 3 of the 6 edges that match should be right")
    shown, shared = page.locator(".edge").all_inner_texts(), page.url
    page.goto("about:blank")
    for arrive in (page.go_back, page.reload):
        arrive()
        expect(page.locator(".edge")).to_have_text(shown)
        assert page.input_value("#search") == "town1" and page.url == shared
    page.get_by_role("link", name="Doubtful facts").click()
    expect(page.locator(".suspect")).to_have_count(2)
    page.go_back()
    expect(page.locator(".edge")).to_have_text(shown)


def test_accepting_above_a_level_takes_the_edges_that_the_command_would(page, cli, store):
    page.fill("#least", "95")
    expect(page.locator("#list .number")).to_have_text(["97%", "95%"])
    page.click("#accept-all")
    expect(page.locator("#question")).to_contain_text("Accept 2 edges, from 95% up? About 0 of")
    page.keyboard.press("Escape")
    assert not store.batches()
    page.click("#accept-all")
    page.get_by_role("button", name="Accept them").click()
    expect(page.locator("#status")).to_contain_text("Accepted 2 edges")
    assert stored_facts(store) == {*FACTS, *EDGES[:2]} and not store.reviews()
    page.keyboard.press("u")
    expect(page.locator(".candidate")).to_have_count(2)
    assert cli.json("accept", "--min-confidence", 0.95)["count"] == 2


def test_the_sample_is_the_export_s_and_measures_the_list(chromium, store, monkeypatch):
    monkeypatch.setattr(desk, "RECALIBRATED_AT_ONCE", 10)  # as in a long list
    store_list(store)
    sample = {(own.head, own.relation, own.tail) for own in store.candidates(sample=10)}
    with link() as address, watched(chromium, address) as page:
        page.get_by_role("link", name="A sample").click()
        expect(page.locator("#matches")).to_have_text("50 of 50.")
        for _ in sample:
            page.keyboard.press("r")
        expect(page.locator("#basis")).to_contain_text(
            "random sample of 10 reviewed edges, 0% were"
        )
        assert set(store.rejections()) == sample
        headline = page.inner_text("h1")
    expected = sum(own.confidence for own in store.candidates())
    assert expected < 10 and headline.startswith(f"About {expected:.0f} of the 54 edges")


def test_a_threshold_allows_for_reviews_that_a_killed_page_put_off(cli, store):
    store_list(store)
    before, near = store.confidences(), [(town, "near", "long") for town in TOWNS]
    store.review(Batch("reject"), reject=near[10:40], recalibrate=False)
    assert store.confidences()[near[0]] == before[near[0]] > 0.55
    assert cli.json("accept", "--min-confidence", 0.55, "--relation", "near")["count"] == 0
    version = store.version()
    store.recalibrate()
    assert store.version() == version


def test_suspects_are_kept_corrected_and_restored(page, store):
    page.get_by_role("link", name="Doubtful facts").click()
    expect(page.locator(".current .absent .node")).to_have_text(["town0", "Oman"])
    page.keyboard.press("c")
    page.keyboard.press("c")  # the second has no correction
    page.keyboard.press("a")
    marks(page, "Corrected", "Kept")
    assert stored_facts(store) == {*FACTS, RIGHT} - {WRONG} and store.confirmations() == {FACTS[1]}
    for undone in (("Corrected", ""), ("", "")):
        page.keyboard.press("u")
        marks(page, *undone)
    assert stored_facts(store) == set(FACTS) and len(store.suspects()) == 2


def test_names_and_properties_stay_text_and_nothing_is_inaccessible(page):
    assert page.inner_text(".current .entity dd:nth-of-type(2)") == MARKUP
    assert "a" * 32 not in page.inner_text(".current")  # it looks like a hash
    page.keyboard.press("a")
    marks(page, "Accepted")
    for name in ("yield", "rules", "accuracy"):
        page.click(f"#{name} > summary")
    expect(page.locator("#plots img")).to_have_count(2)
    for part in ("#verdict", "#yield", "#relation", "#list"):
        assert MARKUP in page.text_content(part)
    assert page.title() == "kgstore review" and violations(page) == []
    for view in ("Doubtful facts", "Decided"):
        page.get_by_role("link", name=view).click()
        assert violations(page) == []


def test_only_the_link_s_token_and_the_page_s_own_origin_are_served(address, driver):
    root, before = address.split("/?")[0], snapshot(driver)
    known, body = {"Authorization": f"Bearer {TOKEN}"}, {"decision": "accept", "edges": EDGES[:1]}
    for route in ("/", "/?token=wrong", "/?token=é", "/listing", f"/listing?token={TOKEN}"):
        assert httpx.get(root + route).status_code == 401
    for headers, status in (
        ({}, 401),
        (known | {"Origin": "http://other.example"}, 403),
        (known | {"Origin": "null"}, 403),
        (known | {"Sec-Fetch-Site": "same-site"}, 403),
        (known | {"Host": "rebound.example"}, 400),
    ):
        assert httpx.post(f"{root}/decide", json=body, headers=headers).status_code == status
    assert snapshot(driver) == before
    assert "frame-ancestors 'none'" in httpx.get(address).headers["content-security-policy"]
    assert httpx.post(f"{root}/decide", json=body, headers=known).json()["count"] == 1


def test_a_user_s_own_graph_is_read_only_without_write(chromium, store, driver):
    rows(driver, OWN_GRAPH)
    edge = ("Person:1", "LIKES", "Person:2")
    store.write_run(run(), [candidate(*edge)])
    before, body = snapshot(driver), {"decision": "accept", "edges": [edge]}
    with link() as address, watched(chromium, address) as page:
        expect(page.locator(".entity").first).to_contain_text("ada@x")
        page.keyboard.press("a")
        assert page.is_visible("#read-only") and not page.locator("#list button").count()
        known = {"Authorization": f"Bearer {TOKEN}"}
        assert (
            "--write" in httpx.post(address.replace("?", "decide?"), json=body, headers=known).text
        )
    assert snapshot(driver) == before
    with link(write=True) as address, watched(chromium, address) as page:
        page.get_by_role("button", name="Accept (A)").click()
        marks(page, "Accepted")
    assert edge in stored_facts(store)


def test_an_empty_database_says_what_to_do(chromium, store):
    with link() as address, watched(chromium, address) as page:
        expect(page.locator("#basis")).to_contain_text("Run kgstore complete")
