"""What the processes other than a team's leader do."""

from dataclasses import replace

from kgstore.graph import Graph
from kgstore.models.checkpoints import restore
from kgstore.models.scorers import SCORERS
from kgstore.models.team import Team
from kgstore.models.trainer import Trainer


def follow(team: Team, device: str) -> None:
    """Take each job that the leader gives, and each step of it, until dismissed."""
    kinds = {kind.__name__: (kind, defaults) for kind, defaults in SCORERS.values()}
    while job := team.share_job():
        document = job.document
        names = ([*map(str, range(document[count]))] for count in ("entities", "relations"))
        graph = Graph(next(names), next(names), job.tensors["triples"].numpy())
        kind, defaults = kinds[document["scorer"]]
        settings = replace(defaults, **document["settings"])
        scorer = kind(graph.entity_count, graph.relation_count, settings)
        trainer = Trainer(scorer, seed=document["seed"], device=device)
        restore(scorer, trainer.optimizer, job.group("now"))
        scorer.observe(graph)
        sampler = scorer.sampler(graph, trainer.seed)
        while (order := team.share_order())[0] >= 0:
            trainer.step(sampler, int(order[0]), order[1])
