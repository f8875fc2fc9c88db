"""The HTML report, in a real browser."""

import pytest

from kgstore.files import read_facts
from kgstore.graph import Graph
from kgstore.records import Candidate, Evidence, Rule, Run, Step
from kgstore.service.report import render

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--"
METRICS = {
    "held_out": 200,
    "share": 0.05,
    "retrieved": 190,
    "listed": 100,
    "calibration_error": 0.031,
    "precision": [
        {"method": method, "top": top, "listed": top, "right": int(top * share)}
        for method, share in [("kgstore", 0.9), ("most popular", 0.2)]
        for top in (10, 100)
    ],
    "calibration": [{"confidence": 0.8, "precision": 0.77, "count": 100}],
    "beaten_by": [],
    "verdict": f"90 of the best 100 were held-out facts. {MARKUP}",
}
PATH = Evidence("path", (Step("in"), Step("has", inverse=True)), ("a", "b", "c"), 12, 0.75)
RULES = [Rule(PATH.steps, "in", 12, 0.5, 0.75)]
CANDIDATES = [
    Candidate("a", "in", "c", 9.0, 0.9, (MARKUP,), (PATH,), "Zürich", MARKUP, "{{ 7 * 7 }}"),
    *(Candidate("a", "has", f"n{at}", 1.0, 0.25) for at in range(40)),
]


def run(id="run-1", metrics=METRICS, source="complete", created="2026-01-02T03:04:05Z"):
    return Run(id, source, None, created, "f00d", "0.1.0", 0, {"name": MARKUP}, metrics)


@pytest.fixture
def show(chromium, tmp_path):
    """Open a report, and afterwards check that it raised no error and asked for nothing."""
    page, path, trouble = chromium.new_page(), tmp_path / "report.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))

    def show(run, candidates, rules):
        plain = Graph.from_facts([("a", "in", "b"), ("c", "has", "b")])
        names = {"a": "Zürich", "b": MARKUP}
        graph = Graph(plain.entities, plain.relations, plain.triples, names, {"in": MARKUP})
        path.write_text(render(run, candidates, rules, graph), "utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def test_names_stay_text_and_paths_are_drawn(show):
    page = show(run(), CANDIDATES, RULES)
    assert page.title() == "kgstore: run run-1"
    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True] * 2
    for part in ("#verdict", "#yield", "#rules", "#relation", ".candidate[open] li"):
        assert MARKUP in page.locator(part).text_content()
    assert page.locator(".edge").first.inner_text() == f"Zürich {MARKUP} {{{{ 7 * 7 }}}}"
    walk = page.locator(".candidate[open] .walk").last
    assert walk.locator(".node").all_inner_texts() == ["Zürich", MARKUP, "c"]
    assert walk.locator(".step.inverse").all_inner_texts() == ["has"]
    best_yield = page.locator("#yield tbody tr").first.locator("td").all_inner_texts()
    assert best_yield[:4] == ["has", "40", "25%", "10.0"]


def test_the_list_can_be_searched_filtered_and_extended(show):
    page = show(run(), CANDIDATES, RULES)
    listed = page.locator(".candidate")
    assert listed.count() == 25
    page.click("#more")
    assert listed.count() == 41 and page.is_hidden("#more")
    page.fill("#search", "ZURICH <img")
    assert listed.count() == 1
    page.fill("#search", "")
    page.select_option("#relation", label="has")
    assert page.inner_text("#matches") == "40 of 41"
    page.fill("#least", "50")
    assert listed.count() == 0


def test_a_run_with_nothing_in_it(show):
    page = show(run(metrics={}), [], [])
    assert page.inner_text("h1") == "0 candidate edges"
    assert "measured no accuracy" in page.inner_text("#accuracy")


def test_the_command_reports_the_newest_run_or_a_chosen_one(cli, store, tmp_path):
    path = tmp_path / "report.html"
    assert "no run" in cli("report", path).stderr
    (tmp_path / "facts.tsv").write_text("a\tin\tb\nc\thas\tb\n")
    store.ingest(read_facts([tmp_path / "facts.tsv"]))
    store.write_run(run(), CANDIDATES[:1])
    store.write_run(run("run-2", {}, "predict", "2026-02-01T00:00:00Z"), [])

    assert cli.json("report", path) == {"path": str(path), "run": "run-2", "candidates": 0}
    assert cli.json("report", path, "--run", "run-1")["candidates"] == 1
    assert "90 of the best 100" in path.read_text("utf-8")
    assert "Did you mean" in cli("report", path, "--run", "run-3").stderr
    assert ".html" in cli("report", tmp_path / "facts.tsv").stderr
