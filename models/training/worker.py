"""What each process of a `torchrun` job does: the main one runs it, and the workers help."""

import os
from collections.abc import Callable
from dataclasses import replace

from kgstore.graph import Graph
from kgstore.models.scorers import SCORERS
from kgstore.models.training.checkpoints import restore
from kgstore.models.training.distributed import ProcessGroup, process_group
from kgstore.models.training.trainer import Trainer


def run_distributed(job: Callable[[ProcessGroup | None], None], device: str) -> None:
    """Run `job` in the main process, or in the only one."""
    if "RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        return job(None)
    with process_group(device) as group:
        return job(group) if group.is_main_process else _work(group, device)


def _work(group: ProcessGroup, device: str) -> None:
    """Take each embedding that the main process gives, and each step of it, until dismissed."""
    kinds = {kind.__name__: (kind, defaults) for kind, defaults in SCORERS.values()}
    while job := group.broadcast_job():
        document = job.document
        names = ([*map(str, range(document[count]))] for count in ("entities", "relations"))
        facts, undirected = job.tensors["triples"].numpy(), frozenset(document["undirected"])
        graph = Graph(next(names), next(names), facts, undirected=undirected)
        kind, defaults = kinds[document["scorer"]]
        settings = replace(defaults, **document["settings"])
        scorer = kind(graph.entity_count, graph.relation_count, settings)
        trainer = Trainer(scorer, seed=document["seed"], device=device, group=group)
        restore(scorer, trainer.optimizer, job.group("now"))
        scorer.observe(graph)
        sampler = scorer.sampler(graph, trainer.seed)
        while (order := group.broadcast_order())[0] >= 0:
            trainer.step(sampler, int(order[0]), order[1])
