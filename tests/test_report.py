"""The report, which is the review page in a file, in a real browser."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from page_helpers import MARKUP, METRICS, store_list, violations, watched
from playwright.sync_api import expect
from store_helpers import candidate, facts, fails, run

from kgstore.records import Evidence

# The words of each name that a line break has split.
BROKEN_WORDS = """all => all.flatMap((name) => [...name.textContent.matchAll(/[a-z]+/gi)].filter(
    ({ 0: word, index }) => {
        const range = new Range();
        range.setStart(name.firstChild, index);
        range.setEnd(name.firstChild, index + word.length);
        return new Set([...range.getClientRects()].map(({ top }) => top)).size > 1;
    }).map(([word]) => word))"""


@pytest.fixture
def report(chromium, cli, tmp_path):
    @contextmanager
    def report(*options, **settings):
        cli.json("report", path := tmp_path / "report.html", *options)
        with watched(chromium, path.as_uri(), **settings) as page:
            yield page

    return report


@pytest.fixture
def listed(store):
    store_list(store)


def test_it_opens_with_bands_and_draws_paths_and_their_rules(listed, report):
    with report() as page:
        bands = [row.split("\t")[:3] for row in page.locator("#bands tbody tr").all_inner_texts()]
        assert bands[0] == ["90% or more", "3", "3"] and bands[-1] == ["Below 50%", "39", "16"]
        assert page.is_hidden("#verdict") and not page.locator("#list button").count()
        walk = page.locator(".current figure").last
        expect(walk.locator(".node")).to_have_text(
            ["Romania", MARKUP, "Saint Vincent and the Grenadines"]
        )
        rule = "If A is on B and C is on B, then A borders C."
        assert rule in walk.inner_text() and walk.locator(".inverse").count() == 1
        page.click("#rules > summary")
        expect(page.locator("#rules td")).to_have_text([rule, "75% of the time (12 of 16)"])
        page.locator("#list summary").nth(1).click()
        gap = page.locator("figure", has_text="The missing link")
        expect(gap.locator(".absent .node")).to_have_text(["Oman", MARKUP])
        assert page.title() == "kgstore report" and violations(page) == []


def test_rules_over_properties_are_listed_too(store, report):
    match = Evidence("match", (), ("a",), 9, 0.9, properties=("home", "code"))
    category = Evidence("category", (), ("b",), 4, 0.5, properties=("size",), value=MARKUP)
    store.ingest(facts([("a", "likes", "b")]))
    store.write_run(run(), [candidate("a", "lives_in", "b", evidence=(match, category))])
    with report() as page:
        page.click("#rules > summary")
        expect(page.locator("#rules td:first-child")).to_have_text(
            [
                "If the home of A equals the code of B, then A lives in B.",
                f"If the size of A is {MARKUP}, then a lives in A.",
            ]
        )
        assert page.locator(".current figure").count() == 1


def test_it_holds_only_values_that_many_share(listed, cli, tmp_path):
    cli.json("report", path := tmp_path / "report.html")
    assert '["size", "small"]' in path.read_text() and "mayor of" not in path.read_text()


def test_a_search_finds_that_entity_first(listed, report):
    with report() as page:
        for typed, first in (
            ("Oman", "Nigeria borders Oman"),
            ("niger", "Niger borders"),
            ("Cote d'Ivoire", "Côte d’Ivoire"),
            ("<img", MARKUP),
        ):
            page.fill("#search", typed)
            assert first in page.locator(".edge").first.inner_text()


def test_after_show_more_the_keyboard_is_at_the_first_new_row(listed, report):
    with report() as page:
        page.press("#more", "Enter")
        page.keyboard.press("Tab")
        expect(page.locator("#list summary").nth(25)).to_be_focused()
        page.click("#more")
        assert page.locator(".candidate").count() == 64 and page.is_hidden("#more")


def test_a_phone_shows_whole_names_and_paths(listed, report):
    with report(viewport={"width": 390, "height": 800}) as page:
        page.locator(".current .walk").first.wait_for()
        page.evaluate("document.querySelectorAll('details').forEach((own) => (own.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator(".walk").evaluate_all(
            "all => all.every(w => w.scrollWidth <= w.clientWidth)"
        )
        assert page.locator(".edge bdi, .node, .step bdi").evaluate_all(BROKEN_WORDS) == []


def test_it_has_every_stored_candidate_and_notes_what_was_decided(listed, report, cli, store):
    store.write_run(run("two", "predict"), [candidate("om", "borders", "ro")])
    cli.json("accept", "--min-confidence", 0.95)
    with report() as page:
        assert "of the 63 edges" in page.inner_text("h1")
        assert "2 edges already decided" in page.inner_text("#context")
    with report("--run", "two") as page:
        assert "of the 1 edge " in page.inner_text("h1") and not page.inner_text("#context")


def test_a_run_with_no_candidates_says_why(report, cli, store, tmp_path):
    fails(cli("report", path := tmp_path / "report.html"), "no run")
    store.ingest(facts([("a", "in", "b")]))
    store.write_run(replace(run(), metrics=METRICS | {"summary": "This graph looks complete."}), [])
    with report() as page:
        assert "no edge that reaches its minimum" in (why := page.inner_text("#basis"))
        assert why.endswith("This graph looks complete.")
    fails(cli("report", path, "--run", "on"), "Did you mean")
    fails(cli("report", tmp_path / "facts.tsv"), ".html")
