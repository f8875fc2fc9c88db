"""A small graph with planted rules, and a model of it that the tests share."""

import json
from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import pytest
import torch

from kgstore.graph import Graph
from kgstore.properties import Point

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA GPU")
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


def described(graph):
    """The world's graph, in which each kind of property says something of one relation."""
    random, tails = np.random.default_rng(0), {(h, r): t for h, r, t in world()}
    spots = random.uniform(-60, 60, (40, 2))
    values = {f"city{c}": {"code": f"C{c}", "where": Point(*spots[c].tolist())} for c in range(40)}
    for number in range(300):
        person = f"person{number}"
        born, liked = (int(tails[person, own].removeprefix("city")) for own in ("born_in", "likes"))
        values[person] = {
            "birthplace": f"C{born}",
            "passport": f"type {born % 8}",
            "married": date(1990, 1, 1) + timedelta(days=30 * (number // 2) + number % 2),
            "home": Point(*(spots[born] + random.normal(0, 0.1, 2)).tolist()),
            "about": f"Often goes to {liked}ville, with {random.integers(9)} friends",
        }
    names = {f"city{c}": f"{c}ville" for c in range(40)}
    spaces = random.normal(size=(40, 16)).astype(np.float32) / 4
    vectors = {f"city{c}": spaces[c] for c in range(40)}
    vectors |= {h: vectors[t] for (h, r), t in tails.items() if r == "likes"}
    labels = {entity: entity.rstrip("0123456789") for entity in graph.entities}
    return replace(graph, properties=values, names=names, labels=labels, text_vectors=vectors)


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
