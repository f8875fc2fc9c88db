"""predict, explain and evaluate, on a saved model."""

import pytest
from world import QUICK, cited, install, one_line_error, random_facts, split, triples, write

SHOWN, HIDDEN = split()


@pytest.fixture(autouse=True)
def model(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)


def test_a_query_from_either_end_puts_the_hidden_fact_first(cli):
    head, relation, tail = HIDDEN[0]
    tails = cli.json("predict", "--head", head, "--relation", relation, "--top", 5)
    assert triples(tails)[0] == HIDDEN[0] and len(tails) == 5
    assert [edge["score"] for edge in tails] == sorted((e["score"] for e in tails), reverse=True)
    assert all(edge["tail"].startswith("country") for edge in tails)
    heads = triples(cli.json("predict", "--tail", tail, "--relation", relation))
    assert HIDDEN[0] in heads and not set(heads) & set(SHOWN)
    assert HIDDEN[0] in triples(cli.json("predict", "--head", head))[:2]
    assert triples(cli.json("predict", "--head", head, "--tail", tail))[0] == HIDDEN[0]


def test_each_row_of_a_query_file_gets_its_own_answers(cli, tmp_path):
    head, relation, tail = HIDDEN[0]
    rows = [("?", relation, tail), (head, relation, "?"), (head, relation, "?")]
    found = cli.json("predict", "--queries", write(tmp_path / "q.tsv", rows), "--top", 3)
    assert [edge["query"] for edge in found] == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert triples(found)[3] == triples(found)[6] == HIDDEN[0]
    bad = write(tmp_path / "bad.tsv", [rows[0], HIDDEN[0]])
    assert one_line_error(cli("predict", "--queries", bad), "Query 1", "?")


def test_a_long_query_file_is_answered_in_parts_with_the_same_result(cli, tmp_path, monkeypatch):
    cli.json("compose", "born_in", "located_in", "--name", "native_of")
    rows = [(f"person{n}", ("likes", "native_of", "nationality")[n % 3], "?") for n in range(14)]
    asked = "predict", "--queries", write(tmp_path / "q.tsv", [*rows, (*HIDDEN[0][:2], "?")])
    whole = cli.json(*asked, "--top", 4)
    monkeypatch.setattr("kgstore.service.inference.SCORED_AT_ONCE", 20)
    monkeypatch.setattr("kgstore.service.inference.WORDED_AT_ONCE", 3)
    parts = cli.json(*asked, "--top", 4)
    assert [own["query"] for own in parts] == sorted(4 * [*range(15)])
    assert triples(parts) == triples(whole) and all(own["why"] for own in parts)
    bare = cli.json(*asked, "--top", 4, "--min-confidence", 0.5, "--no-reasons")
    assert triples(bare) == triples(own for own in whole if own["confidence"] >= 0.5) != []
    assert not any(own["why"] or own["evidence"] for own in bare)
    assert one_line_error(cli(*asked, "--no-reasons", "--write"), "--no-reasons")
    late = cli("--json", "predict", "--queries", write(tmp_path / "bad.tsv", [*rows, HIDDEN[0]]))
    assert one_line_error(late, "Query 14") and not late.stdout


def test_only_write_stores_and_it_replaces_only_its_own_relations(cli, store):
    assert set(triples(cli.json("predict", "--top", 20))) <= set(HIDDEN)
    assert not store.candidates()
    cli.json("predict", "--relation", "spouse", "--top", 4, "--write")
    for top in (9, 3):
        cli.json("predict", "--relation", "nationality", "--top", top, "--write")
    assert sorted(edge.relation for edge in store.candidates()) == 3 * ["nationality"] + 4 * [
        "spouse"
    ]


def test_a_query_replaces_only_its_own_earlier_answers(cli, store):
    for head, top in (("person1", 3), ("person2", 4), ("person1", 2)):
        cli.json("predict", "--head", head, "--relation", "likes", "--top", top, "--write")
    assert sorted(edge.head for edge in store.candidates()) == 2 * ["person1"] + 4 * ["person2"]


@pytest.mark.parametrize(
    "query",
    [
        {"head": "person0"},
        {"head": "city39"},
        {"tail": "country3"},
        {"head": "person7", "relations": ["nationality"]},
        {"head": "country1", "relations": ["spouse"]},
        {"head": "person7", "relations": ["likes", "native_of", "spouse"]},
        {"relations": ["spouse", "nationality"]},
    ],
    ids=str,
)
def test_a_shorter_list_is_the_start_of_a_longer_one(cli, workspace, query):
    cli.json("compose", "born_in", "located_in", "--name", "native_of")
    inference = workspace.inference()
    longest = inference.predict(**query, top=400)
    for top in (1, 3, 10, 11, 40, 201):
        listed = inference.predict(**query, top=top)
        assert [(e.head, e.relation, e.tail) for e in listed] == [
            (e.head, e.relation, e.tail) for e in longest[:top]
        ]


def test_a_rejected_edge_is_not_an_answer(cli):
    query = ["predict", "--head", HIDDEN[0][0], "--relation", HIDDEN[0][1]]
    cli.json("reject", *HIDDEN[0])
    answers = triples(cli.json(*query))
    assert HIDDEN[0] not in answers and len(answers) == 10
    assert "rejected" in cli.json("explain", *HIDDEN[0])["why"][0]


def test_explain_gives_rules_or_says_that_it_has_none(cli):
    likely = cli.json("explain", *HIDDEN[0])
    assert likely["confidence"] > 0.7 and not likely["known"]
    walk = next(walk for walk in likely["evidence"] if len(walk["steps"]) == 2)
    assert (walk["entities"][0], walk["entities"][-1]) == HIDDEN[0][::2] and walk["support"] > 100

    wrong_kind = cli.json("explain", "city1", "spouse", "person5")
    assert wrong_kind["confidence"] < 0.01 and "not the kind of thing" in wrong_kind["why"][0]
    assert "No pattern of facts implies it" in wrong_kind["why"][-1]
    assert [walk["kind"] for walk in wrong_kind["evidence"]] == ["similar"]
    assert set(cited(wrong_kind["evidence"][0])) <= set(SHOWN)
    loop = cli.json("explain", "person0", "spouse", "person0")
    assert loop["confidence"] == 0 and "itself" in loop["why"][0]
    assert (
        "Hardly any has more than 1"
        in cli.json("explain", "city0", "located_in", "country1")["why"][0]
    )
    assert cli.json("explain", *SHOWN[0])["known"]


def test_a_new_entity_gets_predictions_without_retraining(cli, tmp_path):
    facts = [("Zoë", "born_in", "city3"), ("Zoë", "owns", "boat"), ("Yan", "spouse", "Zoë")]
    cli.json("ingest", write(tmp_path / "more.tsv", facts))
    found = triples(cli.json("predict", "--head", "Zoë", "--top", 2))
    assert set(found) == {("Zoë", "nationality", "country3"), ("Zoë", "spouse", "Yan")}
    assert one_line_error(cli("predict", "--relation", "owns"), "newer than the model")


def test_an_entity_that_has_left_the_graph_is_not_proposed(cli, driver):
    head, relation, tail = HIDDEN[0]
    driver.execute_query("MATCH (e:Entity {id: $id}) DETACH DELETE e", id=tail)
    found = cli.json("predict", "--head", head, "--relation", relation, "--top", 1000)
    assert len(found) > 300 and tail not in {edge["tail"] for edge in found}


def test_evaluate_counts_unknown_entities_and_leaves_out_trained_facts(cli, tmp_path):
    rows = [*HIDDEN, ("nobody", "spouse", "person0"), *SHOWN[:3]]
    result = cli.json("evaluate", "--test", write(tmp_path / "test.tsv", rows))
    assert (result["count"], result["unseen"], result["trained_on"]) == (len(HIDDEN) + 1, 1, 3)
    assert result["raw"]["mrr"] < result["mrr"] < result["seen"]["mrr"]
    assert result["mrr"] > 0.85 and result["hits@1"] <= result["hits@3"] <= result["hits@10"] < 1
    assert sum(row["count"] for row in result["categories"].values()) == result["count"]
    assert "without those" in cli("evaluate", "--test", tmp_path / "test.tsv").stdout
    assert one_line_error(cli("evaluate", "--test", tmp_path / "world.tsv"), "were trained on")


def test_evaluate_classifies_with_given_or_drawn_negatives(cli, tmp_path):
    true = [fact for fact in HIDDEN if fact[1] == "nationality"]
    false = [(h, r, f"country{(int(t[-1]) + 1) % 8}") for h, r, t in true]
    parts = {"test": true[::2], "valid": true[1::2], "negatives": false[::2]}
    parts["valid-negatives"] = false[1::2]
    options = [
        x for name, rows in parts.items() for x in (f"--{name}", write(tmp_path / name, rows))
    ]
    assert cli.json("evaluate", *options)["accuracy"] > 0.9
    drawn = cli.json("evaluate", *options[:4], "--classify")
    assert drawn["accuracy"] > 0.85 and drawn["count"] == len(true)
    assert one_line_error(cli("evaluate", *options[:2], "--classify"), "--valid")
    write(tmp_path / "valid", true[1::2] + SHOWN[-3:])
    assert "Left out 3 validation triples" in cli("evaluate", *options).stderr


def test_unknown_names_get_the_nearest(cli):
    assert one_line_error(cli("predict", "--head", "persn12"), "'person12'")
    assert one_line_error(cli("explain", "person1", "spuse", "person2"), "'spouse'")
    assert one_line_error(cli("predict", "--use", "fusd"), "'fused'")


def test_a_model_of_another_graph_is_refused(cli, driver, tmp_path):
    driver.execute_query("MATCH (n) DETACH DELETE n")
    cli.json("ingest", write(tmp_path / "other.tsv", random_facts(30, 2, 100)))
    assert one_line_error(cli("predict"), "another graph")


def test_commands_say_which_model_they_use(cli, workspace, tmp_path):
    valid = write(tmp_path / "valid.tsv", HIDDEN[:25])
    for model, name in (("transe", "../a b"), ("complex", "complex")):
        trained = cli.json("train", "--model", model, "--name", name, "--valid", valid, *QUICK)
        assert trained["model"] == model and trained["seconds"] > 0
    assert "'fused'" in cli("predict").stderr
    found = triples(cli.json("predict", "--use", "../a b"))
    assert set(found) & set(HIDDEN[25:]) and not set(found) & set(HIDDEN[:25])
    (workspace.home / "models" / "fused.safetensors").unlink()
    assert one_line_error(cli("predict"), "--use", "'../a b'")
    (workspace.home / "models" / "complex.safetensors").unlink()
    assert "'../a b'" in cli("predict").stderr
    assert cli.json("export", "embeddings", tmp_path / "vectors.parquet")["rows"] == 353
