"""`complete --update`, which trains only when the saved model no longer fits."""

import pytest
from world import install, random_facts, split, triples, write

from kgstore.errors import KgstoreError
from kgstore.service import completion
from kgstore.service.registry import model_path

SHOWN, HIDDEN = split()
UPDATE = ["complete", "--update", "--dimension", 32]
NEWCOMER = [("newcomer", "born_in", "city3")]


def test_it_lists_what_new_facts_imply_and_leaves_the_model_alone(cli, workspace, store, tmp_path):
    install(cli, workspace, tmp_path)
    saved = model_path(workspace, "fused").read_bytes()
    done = cli.json(*UPDATE, write(tmp_path / "more.tsv", [*NEWCOMER, HIDDEN[0]]))
    listed = triples(done["edges"])
    assert done["updated"] and "training" not in done["stages"]
    assert ("newcomer", "nationality", "country3") in listed and HIDDEN[0] not in listed
    assert len(set(HIDDEN) & set(listed)) >= 0.9 * len(HIDDEN)
    assert store.counts().candidates == len(listed)
    assert model_path(workspace, "fused").read_bytes() == saved


@pytest.mark.parametrize(
    ("added", "options", "cause"),
    [
        (
            [(h, "likes", t) for h, _, t in random_facts(100, 1, 200)],
            [],
            "of the facts have changed",
        ),
        (HIDDEN[::2], [], "own candidates have filled"),
        ([("person1", "hates", "person2")], [], "the relation 'hates' is new"),
        (NEWCOMER, ["--undirected", "likes"], "direction has changed"),
        (NEWCOMER, ["--seed", 1], "other options"),
        (NEWCOMER, ["--name", "other"], "no saved model 'other'"),
    ],
)
def test_it_says_why_it_trains(cli, workspace, tmp_path, monkeypatch, added, options, cause):
    def interrupted(*_, **__):
        raise KgstoreError("Training began.")

    install(cli, workspace, tmp_path)
    monkeypatch.setattr(completion, "fit", interrupted)
    said = cli(*UPDATE, write(tmp_path / "more.tsv", added), *options).stderr
    assert cause in said and "Training began." in said


def test_the_first_run_trains_and_other_validation_facts_train_again(cli, tmp_path):
    options = ["complete", "--update", "--model", "complex", "--dimension", 16, "--epochs", 10]
    valid = write(tmp_path / "valid.tsv", HIDDEN[:5])
    first = cli.json(*options, write(tmp_path / "world.tsv", SHOWN), "--valid", valid)
    again = cli.json(*options, "--valid", valid)
    assert (first["updated"], again["updated"]) == (False, True)
    assert triples(first["edges"]) == triples(again["edges"])
    assert not cli.json(*options)["updated"]
