"""A small graph with planted rules, and a model of it that the tests share."""

import json
from functools import cache

import numpy as np

from kgstore.graph import Graph

QUICK = ["--dimension", 16, "--epochs", 20]


def world(seed=0, people=300):
    """nationality = born_in ∘ located_in, spouse is symmetric, and likes is noise."""
    random, facts = np.random.default_rng(seed), []
    facts += [(f"city{c}", "located_in", f"country{c % 8}") for c in range(40)]
    facts += [(f"country{c}", "speaks", f"language{c % 5}") for c in range(8)]
    for person, city in enumerate(random.integers(40, size=people)):
        facts.append((f"person{person}", "born_in", f"city{city}"))
        facts.append((f"person{person}", "nationality", f"country{city % 8}"))
        facts.append((f"person{person}", "spouse", f"person{person ^ 1}"))
        facts.append((f"person{person}", "likes", f"city{random.integers(40)}"))
    return facts


@cache
def split():
    """The facts shown, and those hidden: some nationalities and spouses, and one country."""
    facts = world()
    hidden = [f for f in facts if f[1] == "nationality"][::10]
    hidden += [f for f in facts if f[1] == "spouse"][::20]
    hidden.append(("city39", "located_in", "country7"))
    return [fact for fact in facts if fact not in hidden], hidden


def random_facts(entities, relations, count, seed=0):
    rows = np.random.default_rng(seed).integers([entities, relations, entities], size=(count, 3))
    return [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows]


def write(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def triples(edges):
    return [(edge["head"], edge["relation"], edge["tail"]) for edge in edges]


def cited(evidence):
    """The facts along a walk, as JSON gives it."""
    walk = json.loads(evidence) if isinstance(evidence, str) else evidence
    for step, here, there in zip(
        walk["steps"], walk["entities"], walk["entities"][1:], strict=False
    ):
        yield (
            (there, step["relation"], here) if step["inverse"] else (here, step["relation"], there)
        )


@cache
def fitted():
    from kgstore.models.pipeline.fitting import fit_predictor
    from kgstore.models.training.options import Training, TrainingJob

    graph, training = Graph.from_facts(split()[0]), Training(settings={"dimension": 32})
    return training, fit_predictor(graph, graph.triples[:0], TrainingJob(training))


def install(cli, workspace, folder):
    """Ingest the shown facts, and save the shared model as the default."""
    from kgstore.service.registry import new_model, save_model

    cli.json("ingest", write(folder / "world.tsv", split()[0]))
    training, predictor = fitted()
    save_model(workspace, new_model("fused", training, predictor, predictor.graph.triples[:0]))


def one_line_error(result, *words):
    """The command failed with one last line that has all these words."""
    assert result.exit_code in (1, 2), result.output
    assert "Traceback" not in result.stderr
    last = result.stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert all(word in last for word in words), last
    return True
