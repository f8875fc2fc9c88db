"""The main job, against a real Neo4j."""

import pytest
import torch
from store_helpers import candidate, fails, rows, run
from store_helpers import stored_candidates as listed
from world import QUICK, cited, one_line_error, random_facts, split, triples, world, write

from kgstore.records import Rule, Step

FAST = ["--model", "complex", *QUICK]


def stored_candidates(driver):
    query = (
        "MATCH (h)-[c:KG_CANDIDATE]->(t) "
        "RETURN c {.*, head: h.id, tail: t.id} AS c ORDER BY c.source, c.rank"
    )
    return [record["c"] for record in driver.execute_query(query).records]


def stored_facts(driver):
    query = "MATCH (h)-[r]->(t) WHERE type(r) <> 'KG_CANDIDATE' RETURN h.id, type(r), t.id"
    return sorted(map(tuple, driver.execute_query(query).records))


def node_count(driver):
    return driver.execute_query("MATCH (n) RETURN count(n)").records[0][0]


def test_it_writes_the_hidden_facts_with_reasons_that_are_in_the_graph(cli, driver, tmp_path):
    shown, hidden = split()
    done = cli.json("complete", write(tmp_path / "world.tsv", shown), "--dimension", 32)

    written = stored_candidates(driver)
    assert done["candidates"] == len(written) < 200  # far fewer than --top: the rest are guesses
    assert triples(written) == triples(done["edges"])
    assert [edge["rank"] for edge in written] == list(range(1, len(written) + 1))
    assert len(set(triples(written[: len(hidden)])) & set(hidden)) >= 0.9 * len(hidden)
    assert not set(triples(written)) & set(shown)
    assert stored_facts(driver) == sorted(set(shown))
    for field in ("score", "confidence"):
        assert [edge[field] for edge in written] == sorted(
            (e[field] for e in written), reverse=True
        )
    for edge in written:
        assert edge["why"] and edge["source"] == "complete" and edge["run"] == done["run"]
        assert {fact for walk in edge["evidence"] for fact in cited(walk)} <= set(shown)
    nationality = next(edge for edge in written if edge["relation"] == "nationality")
    assert any(
        " born in city" in reason and "That pattern is right" in reason
        for reason in nationality["why"]
    )
    assert {row["relation"] for row in done["relations"]} >= {"nationality", "spouse"}
    methods = {row["method"] for row in done["audit"]["precision"]}
    assert methods == {"kgstore", "missing reverse", "most popular", "rules alone"}
    assert cli.json("stats")["rules"] == done["rules"] > 0


def test_a_second_run_replaces_the_first_and_passes_over_rejected_edges(cli, driver, tmp_path):
    first = cli.json("complete", write(tmp_path / "world.tsv", split()[0]), *FAST)
    best = triples(first["edges"])[0]
    cli.json("reject", *best)
    result = cli("complete", "--engine", "cypher", "--top", 5, *FAST)

    written = stored_candidates(driver)
    assert len(written) == 5 and best not in triples(written)
    assert written[0]["head"] in result.stdout and "should be right" in result.stdout
    query = next(line for line in result.stdout.splitlines() if "MATCH" in line)
    assert len(driver.execute_query(query).records) == 5


def test_choosing_a_relation_leaves_the_candidates_of_the_others(cli, driver, tmp_path):
    cli.json("complete", write(tmp_path / "world.tsv", split()[0]), "--min-confidence", 0, *FAST)
    others = [edge for edge in stored_candidates(driver) if edge["relation"] != "nationality"]
    done = cli.json("complete", "--relation", "nationality", "--min-confidence", 0.3, *FAST)
    assert {edge["relation"] for edge in done["edges"]} == {"nationality"}
    assert min(edge["confidence"] for edge in done["edges"]) >= 0.3
    left = [edge for edge in stored_candidates(driver) if edge["relation"] != "nationality"]
    assert left == others != []


def test_a_run_on_part_of_the_graph_replaces_only_that_part(cli, store, driver):
    rows(
        driver,
        """UNWIND ['Cat', 'Dog'] AS label UNWIND range(0, 59) AS i
           CREATE (a:$(label) {id: 2 * i}), (b:$(label) {id: 2 * i + 1})
           CREATE (a)-[:PAIRED]->(b), (b)-[:$(label + 'Twin')]->(a)
           FOREACH (_ IN [1][..i % 15] | CREATE (b)-[:PAIRED]->(a))
           FOREACH (_ IN [1][..i % 20] | CREATE (a)-[:$(label + 'Twin')]->(b))""",
    )
    rows(driver, "CREATE (:Dog {id: 900}), (:Dog {id: 901})")
    dogs = [("Dog:1", "PAIRED", "Dog:0"), ("Dog:0", "DogTwin", "Dog:1")]
    unpaired, mixed = ("Dog:900", "PAIRED", "Dog:901"), ("Cat:0", "PAIRED", "Dog:5")
    stale = ("Cat:0", "PAIRED", "Cat:77")
    store.write_run(run(), [candidate(*edge) for edge in (*dogs, unpaired, mixed, stale)])
    store.write_rules([rule := Rule((Step("PAIRED"), Step("DogTwin")), "PAIRED", 9, 0.5, 0.5)])

    done = cli.json("complete", "--write", "--label", "Cat", *FAST)
    assert done["candidates"] > 0 and rule in store.rules()
    assert set(listed(store)) == {*dogs, unpaired, mixed, *triples(done["edges"])}
    others = {edge for edge in listed(store) if edge[1] != "PAIRED"}
    done = cli.json("complete", "--write", "--type", "PAIRED", *FAST)
    assert set(listed(store)) == {*others, unpaired, *triples(done["edges"])}
    assert rule in store.rules()

    cli.json("clear", "--label", "Cat")
    assert unpaired in listed(store) and not any("Cat" in head for head, _, _ in listed(store))


def test_replace_learns_from_the_corrected_file_alone(cli, store, tmp_path):
    shown, wrong = split()[0], ("city1", "located_in", "contry1")
    cli.json("ingest", write(file := tmp_path / "world.tsv", [*shown, wrong]))
    fails(cli("complete", "--replace"), "FILE")
    fails(cli("complete", write(file, shown[:10]), "--replace"), "10 facts")
    diverging = "--replace", "--set", "learning_rate=1e30", *FAST
    fails(cli("complete", write(file, shown), *diverging), "learning_rate", "as it was")
    for options, stored in ((["--dry-run"], len(shown) + 1), ([], len(shown))):
        done = cli.json("complete", write(file, shown), "--replace", *options, *FAST)
        assert (done["facts"], len(store.read_graph().triples)) == (len(shown), stored)


def test_training_that_diverges_says_which_facts_were_loaded(cli, store, tmp_path):
    shown, diverging = split()[0], ("--set", "learning_rate=1e30", *FAST)
    result = cli("complete", write(tmp_path / "world.tsv", shown), *diverging)
    fails(result, "learning_rate", f"{len(shown):,} new facts stay loaded")
    assert len(store.read_graph().triples) == len(shown)


def test_a_checkpoint_of_other_facts_is_refused_before_any_are_added(
    cli, workspace, driver, tmp_path
):
    (folder := workspace.home / "checkpoints" / "fused").mkdir(parents=True)
    (folder / "job.json").write_text("{}")
    fails(cli("complete", write(tmp_path / "world.tsv", world()), "--resume"), "checkpoint")
    assert node_count(driver) == 0


def test_a_dry_run_stores_nothing(cli, driver, workspace, tmp_path):
    done = cli.json("complete", write(tmp_path / "world.tsv", split()[0]), "--dry-run", *FAST)
    assert done["candidates"] > 0 and done["run"] is None
    assert node_count(driver) == 0
    assert not list(workspace.home.rglob("*.safetensors"))


def test_on_a_random_graph_it_finds_nothing(cli, driver, tmp_path):
    result = cli("complete", write(tmp_path / "noise.tsv", random_facts(300, 4, 3000)), *QUICK)
    assert result.exit_code == 0 and "Found nothing" in result.stdout
    assert not stored_candidates(driver)


def test_it_learns_from_fifty_facts(cli, tmp_path):
    facts = [(f"p{i}", "spouse", f"p{i ^ 1}") for i in range(34)]
    facts += [(f"p{i}", "lives_in", f"town{i // 6}") for i in range(18)]
    done = cli.json("complete", write(tmp_path / "tiny.tsv", facts[2::-2] + facts[4:]), *QUICK)
    assert set(triples(done["edges"])[:4]) >= {facts[1], facts[3]}


def test_a_users_own_database_is_as_before_after_complete_and_clear(cli, driver):
    driver.execute_query("CREATE CONSTRAINT FOR (p:Person) REQUIRE p.number IS UNIQUE")
    driver.execute_query("CREATE CONSTRAINT FOR (t:Town) REQUIRE t.number IS UNIQUE")
    driver.execute_query(
        """UNWIND range(0, 119) AS i
        MERGE (p:Person {number: i}) SET p:Customer, p.name = 'Person ' + i
        MERGE (t:Town {number: i / 10}) CREATE (p)-[:LIVES_IN {since: i}]->(t)"""
    )
    driver.execute_query(
        """MATCH (a:Person), (b:Person) WHERE a.number / 2 = b.number / 2 AND a <> b
        AND a.number % 20 <> 0 CREATE (a)-[:MARRIED]->(b), (a)-[:MARRIED]->(b), (:Note)"""
    )

    def everything():
        return [
            sorted(map(str, driver.execute_query(query).records))
            for query in (
                "MATCH (n) RETURN elementId(n), labels(n), properties(n)",
                "MATCH ()-[r]->() RETURN elementId(r), type(r), properties(r)",
                "SHOW INDEXES YIELD name",
                "SHOW CONSTRAINTS YIELD name",
            )
        ]

    before = everything()
    assert "--write" in cli("complete", *FAST).stdout
    assert everything() == before
    done = cli.json("complete", "--write", *FAST)
    assert ("Person:0", "MARRIED", "Person:1") in triples(done["edges"])
    assert done["edges"][0]["head_name"].startswith("Person ")
    assert len(stored_candidates(driver)) == done["candidates"]
    cli.json("clear")
    assert everything() == before


@pytest.mark.parametrize(
    ("count", "options", "words"),
    [
        (10, [], ["10 facts", "too few"]),
        (500, ["--model", "complx"], ["'complex'"]),
        (500, ["--with", "rpee"], ["'rpe'"]),
        (500, ["--set", "n3=1"], ["setting 'n3'"]),
        (500, ["--set", "n3_weight=much"], ["takes a value like"]),
        (500, ["--relation", "spuse"], ["'spouse'"]),
        (500, ["--name", ""], ["name a model"]),
        (500, ["--dimension", 10**7], ["GB of memory", "--dimension"]),
        (500, ["--time-limit", "nan"], ["not a number"]),
        (500, ["--dry-run", "--write"], ["--dry-run"]),
        (500, ["--valid", "nowhere.tsv"], ["nowhere.tsv"]),
        pytest.param(
            500,
            ["--device", "cuda"],
            ["no CUDA GPU"],
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(cli, driver, tmp_path, count, options, words):
    file = write(tmp_path / "world.tsv", world()[:count])
    assert one_line_error(cli("complete", file, *options), *words)
    assert node_count(driver) == 0


def test_new_only_prints_what_the_last_run_did_not_list(cli, workspace, tmp_path):
    quick = *FAST, "--new-only", "--relation", "nationality"
    first = cli.json("complete", write(tmp_path / "facts.tsv", split()[0]), *quick, "--top", 5)
    assert len(first["edges"]) == first["candidates"] == 5
    cli.json("clear")
    second = cli.json("complete", *quick, "--top", 8)
    assert len(second["edges"]) == 3 and len(workspace.store.candidates()) == 8
    assert not set(triples(first["edges"])) & set(triples(second["edges"]))
    (workspace.home / "kgstore-listed.json").unlink()
    assert "Of 8 edges, 0 were not in the last" in cli("complete", *quick, "--top", 8).stdout
