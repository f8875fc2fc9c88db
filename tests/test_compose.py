"""The compose command, and the commands that then know the new relation."""

import pytest
from world import QUICK, cited, install, one_line_error, split, triples, world, write

SHOWN, HIDDEN = split()
PATH = ["born_in", "located_in"]
STRANDED = [h for h, r, t in SHOWN if (r, t) == ("born_in", "city39")]  # that city lacks a country


@pytest.fixture(autouse=True)
def model(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)


def test_it_finds_the_nearest_relation_and_pairs_that_no_path_joins(cli, store):
    made = cli.json("compose", *PATH, "--name", "native_of", "--top", 40)
    assert made["name"] == "native_of" and made["size"] == 300 - len(STRANDED)
    assert made["nearest"][0]["relation"] == "nationality" and made["nearest"][0]["jaccard"] > 0.8
    assert len(made["pairs"]) == 40 and not store.candidates()
    unjoined = [pair for pair in made["pairs"] if not pair["joined"]]
    wrong = [p for p in made["pairs"] if (p["head"], "nationality", p["tail"]) not in set(world())]
    assert {pair["head"] for pair in unjoined[: len(STRANDED)]} == set(STRANDED)
    assert wrong == unjoined[len(STRANDED) :] and all(p["confidence"] < 0.05 for p in wrong)
    assert all(0 < pair["confidence"] < 1 for pair in unjoined)
    assert "The missing link is that city39 is located in country7" in unjoined[0]["why"][0]
    for pair in made["pairs"]:
        assert {fact for walk in pair["evidence"] for fact in cited(walk)} <= set(SHOWN)
    assert "that no path joins" in cli("compose", *PATH, "--name", "native_of").stdout


def test_written_pairs_carry_their_witnesses_and_can_be_reviewed(cli, store):
    command = ["compose", *PATH, "--name", "native_of", "--top", 12, "--write"]
    first, second = triples(cli.json(*command)["pairs"])[:2]
    written = store.candidates(relations=["native_of"])
    assert len(written) == 12 and written[0].evidence[0].entities[::2] == first[::2]
    cli.json("accept", *first)
    cli.json("reject", *second)
    again = triples(cli.json(*command)["pairs"])
    assert len(store.candidates()) == 12 and not {first, second} & set(again)


def test_other_commands_know_the_name_and_it_can_be_a_step(cli, tmp_path):
    cli.json("compose", *PATH, "--name", "native_of")
    truth = [(h, "native_of", t) for h, r, t in world() if r == "nationality"]
    stranded = next(fact for fact in truth if fact[0] == STRANDED[0])
    for head, relation, tail in (truth[0], stranded):
        assert cli.json("predict", "--head", head, "--relation", relation)[0]["tail"] == tail
    assert cli.json("explain", *truth[0])["confidence"] == 1
    assert cli.json("explain", "city1", "native_of", "city2")["confidence"] == 0
    assert set(triples(cli.json("predict", "--relation", "native_of", "--top", 5))) <= set(truth)
    queries = write(
        tmp_path / "q.tsv", [("?", "native_of", "country2"), ("person0", "spouse", "?")]
    )
    answers = cli.json("predict", "--queries", queries, "--top", 2)
    assert set(triples(answers)[:2]) <= set(truth) and answers[2]["tail"] == "person1"
    result = cli.json("evaluate", "--test", write(tmp_path / "test.tsv", truth + HIDDEN))
    assert result["mrr"] > 0.9 and result["unseen"] == 0

    nested = cli.json("compose", "^speaks", "^native_of", "spouse", "--name", "married_into")
    assert [step["inverse"] for step in nested["path"]] == [True, True, True, False]
    assert nested["pairs"][0]["head"].startswith("language")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["located_in", "born_in", "--name", "n"], ["joins nothing"]),
        (["born_in", "locted_in", "--name", "n"], ["'located_in'"]),
        ([*PATH, "--name", "spouse"], ["taken"]),
        ([*PATH, "--name", "complete"], ["taken"]),
        ([*PATH, "--name", "n", "--method", "product"], ["relwalk"]),
        ([*PATH, "--name", "n", "--method", "adition"], ["'addition'"]),
        (["born_in", "--name", "n"], ["2 to 4 steps"]),
        (PATH, ["--name"]),
    ],
)
def test_a_mistake_gets_one_line_and_defines_nothing(cli, workspace, arguments, words):
    assert one_line_error(cli("compose", *arguments), *words)
    assert not (workspace.home / "composed.json").exists()


def test_a_composed_name_changes_its_path_only_with_replace(cli):
    cli.json("compose", *PATH, "--name", "n")
    assert one_line_error(cli("compose", "spouse", "born_in", "--name", "n"), "--replace")
    cli.json("compose", "spouse", "born_in", "--name", "n", "--replace")
    assert cli.json("predict", "--head", "person2", "--relation", "n")[0]["tail"].startswith("city")


@pytest.mark.parametrize("model_name", ["relwalk", "rpe"])
def test_it_composes_with_other_models(cli, model_name):
    cli.json("train", "--model", model_name, *QUICK)
    made = cli.json("compose", *PATH, "--name", "n", "--use", model_name)
    assert {(h, "nationality", t) for h, _, t in triples(made["pairs"][:50])} <= set(world())


def test_the_papers_methods_and_a_network_that_is_kept(cli, workspace, tmp_path):
    command = ["compose", *PATH, "--name", "n", "--use", "relwalk", "--method"]
    cli.json("train", "--model", "relwalk", *QUICK)
    distances = [near["distance"] for near in cli.json(*command, "product")["nearest"]]
    assert distances == sorted(distances)
    assert one_line_error(cli(*command, "supervised"), "too few")

    copies = [(h, f"{r}{n}", t) for h, r, t in SHOWN if r in (*PATH, "nationality") for n in (1, 2)]
    cli.json("ingest", write(tmp_path / "copies.tsv", copies))
    cli.json("train", "--model", "relwalk", *QUICK)
    assert "Training the composing network" in cli(*command, "supervised").stderr
    assert "Training the composing network" not in cli(*command, "supervised").stderr
    assert cli.json(*command, "supervised")["nearest"][0]["relation"].startswith("nationality")


def test_discover_suggests_only_paths_that_no_relation_matches(cli):
    paths = [
        [step["relation"] for step in row["path"]] for row in cli.json("compose", "--discover")
    ]
    assert ["nationality", "speaks"] in paths or ["speaks", "nationality"] in paths
    assert PATH not in paths and PATH[::-1] not in paths
