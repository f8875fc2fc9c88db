"""Content sets, relation paths and rules, computed by Neo4j."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kgstore.errors import KgstoreError
from kgstore.records import Rule, Step
from kgstore.store.naming import relation_of
from kgstore.store.view import View

MAX_CROSSED = 100_000_000


@dataclass(frozen=True)
class RelationPath:
    path: tuple[Step, ...]
    probability: float


def content_set(view: View, path: Sequence[Step], top: int) -> tuple[int, list[tuple[str, str]]]:
    steps = [{"relation": view.type_of(step.relation), "inverse": step.inverse} for step in path]
    only = [step.relation for step in path]
    [(size, pairs)] = view.run("content", only=only, path=steps, top=top, most=MAX_CROSSED)
    if size is None:
        raise KgstoreError(
            f"Counting the pairs that {' '.join(map(str, path))} joins would cross more than "
            f"{MAX_CROSSED:,} edges in one step. Try a shorter path, or --label."
        )
    return size, sorted((view.entity(h), view.entity(t)) for h, t in pairs)


def relation_paths(view: View, head: str, tail: str, length: int) -> list[RelationPath]:
    rows = view.run("paths", head=view.address(head), tail=view.address(tail), length=length)
    paths = [RelationPath(_path(steps), probability) for steps, probability in rows]
    return sorted(paths, key=lambda found: (-found.probability, len(found.path), found.path))


def mine_rules(view: View, min_support: int, min_jaccard: float) -> list[Rule]:
    rows = view.run("rules", min_support=min_support, min_jaccard=min_jaccard)
    rules = [Rule(_path(body), relation_of(head), *figures) for body, head, *figures in rows]
    return sorted(rules, key=lambda rule: (-rule.jaccard, -rule.support, rule.head, rule.body))


def _path(steps: list[dict[str, Any]]) -> tuple[Step, ...]:
    return tuple(Step(relation_of(step["relation"]), step["inverse"]) for step in steps)
