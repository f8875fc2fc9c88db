"""The saved queries and the style, and the real Neo4j Browser in headless Chromium."""

from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from store_helpers import candidate, facts, rows, run

from kgstore.records import Evidence, NamedEdge, Rule, Step, Suspect
from kgstore.service import database
from kgstore.service.database import BROWSER_FILES
from kgstore.service.workspace import Workspace
from kgstore.store.selection import Scope

NAMES = {"ada": "Ada", "bob": "Bob", "lon": "London", "eng": "England", "yor": "York"}
FACTS = [
    ("ada", "born_in", "lon"),
    ("eng", "capital", "lon"),
    ("bob", "from", "eng"),
    ("bob", "born_in", "yor"),
    ("ada", "knows", "bob"),
]
PATH = (Step("born_in"), Step("capital", inverse=True))


def write_runs(store, prefix=""):
    ada, bob, lon, eng, _ = (prefix + key for key in NAMES)
    evidence = (
        Evidence("path", PATH, (ada, lon, eng)),
        Evidence("similar", (Step("from"),), (bob, eng)),
    )
    best = candidate(ada, "from", eng, 0.9, evidence=evidence, relation_name="comes from")
    audited = replace(run(), metrics={"verdict": "Good."})
    store.write_run(audited, [best, candidate(bob, "knows", ada, 0.4)])
    settings = {"path": [str(step) for step in PATH], "method": "network"}
    composed = replace(run("two", "native_of"), settings=settings)
    store.write_run(composed, [candidate(ada, "native_of", eng, 0.6)])
    born = NamedEdge(bob, "born_in", f"{prefix}yor", "", "born in", "")
    store.write_suspects([Suspect(**vars(born), doubt=0.7, why=("Odd.",))], Scope())
    store.write_rules([Rule(PATH, "from", 3, 0.5, 0.75)])


@pytest.fixture(params=["ingested", "own"])
def saved(request, store, driver):
    """Runs a saved query, with these values typed between its empty quotes."""
    if request.param == "ingested":
        store.ingest(facts(FACTS, names=NAMES))
    else:
        rows(
            driver,
            """UNWIND $facts AS f
               MERGE (h:Thing {key: f[0], name: $names[f[0]]})
               MERGE (t:Thing {key: f[2], name: $names[f[2]]})
               CREATE (h)-[:$(f[1])]->(t)""",
            facts=FACTS,
            names=NAMES,
        )
    write_runs(store, "" if store.owned else "Thing:")

    def saved(name, *values):
        text = (BROWSER_FILES / f"{name}.cypher").read_text()
        for value in values:
            text = text.replace("'' AS", f"'{value}' AS", 1)
        return rows(driver, text)

    return saved


def named(edge):
    return edge.start_node["name"], edge.get("relation", edge.type), edge.end_node["name"]


def test_every_saved_query(saved):
    best, composed = ("Ada", "from", "England"), ("Ada", "native_of", "England")
    worst = ("Bob", "knows", "Ada")
    assert all(saved(file.stem) for file in BROWSER_FILES.glob("*.cypher"))
    assert [named(row[1]) for row in saved("best_candidates")] == [best, composed, worst]
    assert [named(row[1]) for row in saved("entity_candidates", "England")] == [best, composed]
    assert [named(row[1]) for row in saved("entity_candidates", "bob")] == [worst]
    assert saved("entity_candidates", "York") == []

    [(_, edge, _, support)] = saved("supporting_paths")
    assert named(edge) == best
    assert sorted(named(fact) for _, fact, _ in support) == [
        ("Ada", "born_in", "London"),
        ("Bob", "from", "England"),
        ("England", "capital", "London"),
    ]
    [(_, edge, _, support)] = saved("supporting_paths", "Bob", "Ada")
    assert (named(edge), support) == (worst, [])
    assert named(saved("supporting_paths", "aDA ", "england", "NATIVE_OF")[0][1]) == composed
    assert [named(row[1]) for row in saved("entity_candidates", "BOB")] == [worst]

    [(_, fact, _, *about)] = saved("suspects")
    assert (named(fact), about) == (("Bob", "born_in", "York"), [0.7, ["Odd."], None])
    assert saved("rules") == [("born_in ∧ ^capital ⇒ from", 0.75, 3, 0.5)]
    [(*about, [(_, edge, _)])] = saved("composed_relations")
    assert (about, named(edge)) == (["native_of", ["born_in", "^capital"], "network", 1], composed)
    assert [(row[0], *row[3:]) for row in saved("runs")] == [("two", 1, None), ("one", 2, "Good.")]


def test_no_list_holds_a_candidate_that_the_user_has_made_a_fact(
    saved, cli, store, driver, tmp_path
):
    query = "MATCH (h {name: 'Ada'}), (t {name: 'England'}) CREATE (h)-[:$($type)]->(t)"
    for type_ in ("from", "native_of"):
        rows(driver, query, type=type_)
    left = ("Bob", "knows", "Ada")
    for name in ("best_candidates", "entity_candidates", "supporting_paths"):
        assert [named(row[1]) for row in saved(name)] == [left]
    assert [row[3] for row in saved("composed_relations") + saved("runs")] == [0, 0, 1]
    assert [(c.head_name, c.relation, c.tail_name) for c in store.candidates()] == [left]
    assert cli.json("stats")["candidates"] == 1
    assert cli.json("export", "candidates", tmp_path / "review.csv")["rows"] == 1
    assert cli.json("report", tmp_path / "report.html", "--run", "one")["candidates"] == 1
    assert cli.json("reject", "--below", 1, "--write")["skipped"] == {}


def drop(page, file):
    """Drop a file on the page, as from a file manager."""
    transfer = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [file.name, file.read_text()],
    )
    page.get_by_test_id("main").dispatch_event("drop", {"dataTransfer": transfer})


def test_browser_draws_candidates_and_asks_for_nothing_outside(store, neo4j, chromium):
    store.ingest(facts(FACTS, names=NAMES))
    write_runs(store)
    with Workspace(neo4j.folder.parent, local=True) as workspace:
        login = database.browser(workspace)
    own, asked = {urlsplit(login.url).netloc, urlsplit(login.uri).netloc}, set()

    def screen(route):  # what the server's content policy forbids never gets this far
        asked.add(server := urlsplit(route.request.url).netloc)
        return route.continue_() if server in own else route.abort()

    page = chromium.new_page()
    page.set_default_timeout(120_000)
    page.context.route("**", screen)
    page.on("websocket", lambda socket: asked.add(urlsplit(socket.url).netloc))
    page.goto(login.url)
    page.get_by_test_id("password").fill(login.password)
    page.get_by_test_id("connect").click()
    page.get_by_text("You are connected as user").wait_for()
    drop(page, login.files / "kgstore.grass")
    page.get_by_test_id("editor-Run").click()

    drawn = page.get_by_test_id("frame").first
    drawn.locator(".relationship text", has_text="comes from").wait_for()
    expect(drawn.locator(".relationship text", has_text="native_of")).to_have_count(1)
    expect(drawn.locator(".relationship text", has_text="KG_CAND")).to_have_count(0)
    expect(drawn.locator(".node text", has_text="England")).to_have_count(1)

    drop(page, login.files / "rules.cypher")
    page.get_by_text("Paste in editor").click()
    page.get_by_test_id("editor-Run").click()
    page.get_by_text("born_in ∧ ^capital ⇒ from").first.wait_for()
    page.close()
    assert asked == own
