"""Rules whose body is a path, and rules with constants, applied together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import torch

from kgstore.adjacency import NO_STEP, Doubles, Floats, Ints, inverse_edges, inverse_path
from kgstore.engine.constant_rules import ConstantRules, best_constant_rules, mine_constant_rules
from kgstore.engine.inference import RULE_FEATURES, apply_rules, conclusions, rule_strength
from kgstore.engine.path_rules import UNSEEN_PAIRS, PathRules, mine_path_rules
from kgstore.engine.walks import WalkBuffers, witnessing_walks
from kgstore.models.archive import Archive, grouped
from kgstore.models.signals.base import (
    Budget,
    Column,
    Context,
    FeatureTable,
    Finding,
    Prepared,
    Role,
    Search,
    Signal,
    SignalConfig,
    Walk,
)
from kgstore.progress import stage
from kgstore.threads import in_parallel

JOBS = 16  # among which the rules are shared out, since their costs differ widely
_INCREASING = {
    *("rule_strength", "best_pca_precision", "second_pca_precision", "summed_pca_precision"),
    *("best_precision", "walk_probability", "rule_share"),
    *("best_tail_constant", "best_head_constant"),
}
_ROLES: dict[str, Role] = {"best_precision": "precision", "rule_strength": "support"}
_GAP: dict[str, Literal["behind"]] = {"strength_gap": "behind"}


@dataclass(frozen=True)
class RulesConfig(SignalConfig):
    shortlist: int = 48
    share: float = 0.45
    work: float = 2e9  # edge visits in mining. Counting work, not seconds, lets a seed repeat
    work_per_fact: float = 3e4  # a small graph has had every rule found by then
    min_concluding: float = 0.02  # the precision below which a rule's conclusions are guesses
    concluded_per_edge: int = 30  # many conclusions repeat each other, or cannot be
    max_concluded: int = 2_400_000  # bounds their time and memory
    spare: float = 1.5  # times its gaps, for each rule, as its counts may be of another graph
    spare_per_fact: float = 0.3  # and these more for each fact that supports it
    spare_per_rule: int = 100  # and these more in any case
    max_rule_share: float = 0.25  # of the conclusions, so that one rule cannot take them all
    reasons: int = 3  # that are shown for an edge
    min_shown: float = 0.01  # a rule that holds less often than this explains nothing
    step_discount: float = 0.9  # of two rules about as good, the shorter is easier to check


class Rules(Signal[RulesConfig]):
    name, defaults, baseline = "rules", RulesConfig(), "rules alone"
    columns = tuple(
        Column(
            name,
            name in _INCREASING,
            rank=name == "rule_rank",
            role=_ROLES.get(name),
            contradiction=_GAP.get(name),
        )
        for name in RULE_FEATURES
    )

    def __init__(
        self,
        context: Context[RulesConfig],
        paths: PathRules,
        constants: ConstantRules | None = None,
    ) -> None:
        super().__init__(context)
        self.paths, self.constants = paths, constants or mine_constant_rules(self.graph)
        self._shown: dict[int, tuple[np.ndarray, Ints]] = {}

    @classmethod
    def fit(cls, context: Context[RulesConfig], budget: Budget) -> Self:
        graph, config = context.schema.graph, context.config
        work = budget.effort * min(config.work, config.work_per_fact * len(graph.triples))
        with stage("mining rules", budget.job.seconds):
            return cls(context, mine_path_rules(graph, work, budget.job.training.seed))

    def save(self) -> Archive:
        paths = {name: torch.as_tensor(x) for name, x in self.paths._asdict().items()}
        constants = grouped("constants", self.constants._asdict())
        return Archive({"graph": self.graph.fingerprint}, paths | constants)

    @classmethod
    def load(cls, context: Context[RulesConfig], saved: Archive) -> Self:
        paths = PathRules(*(saved.tensors[name].numpy() for name in PathRules._fields))
        if saved.document.get("graph") != context.schema.graph.fingerprint:
            return cls(context, paths)
        constants = {name: x.numpy() for name, x in saved.group("constants").items()}
        return cls(context, paths, ConstantRules(**constants))

    def prepare(self, queries: Ints, *, exact: bool) -> "_Tallies":
        return _Tallies(self, queries)

    def conclusions(self, search: Search) -> Ints:
        """What the most precise path rules conclude, ordered by best rule and then by the rest."""
        graph, rules, heads, config = self.graph, self.paths, self.paths.heads, self.config
        limit = min(config.concluded_per_edge * search.edge_budget, config.max_concluded)
        wanted = search.relations[heads // 2] & (rules.precision >= config.min_concluding)
        order = np.argsort(-rules.precision, kind="stable")
        order = order[(wanted & (heads % 2 == 0))[order]]
        quota = config.spare * (rules.pairs - rules.support) + config.spare_per_fact * rules.support
        quota = np.minimum(quota + config.spare_per_rule, config.max_rule_share * limit)
        order = order[np.cumsum(quota[order]) <= config.spare * limit]

        def conclude(job: Ints) -> list[tuple[Ints, Doubles, Doubles]]:
            buffers, found = WalkBuffers.create(graph.entity_count), []
            for rule in job:
                body, head = rules.bodies[rule], heads[rule]
                precision = float(rules.precision[rule])
                starts = np.random.default_rng(rule).permutation(
                    self.context.schema.domain(body[0])
                )
                rows = conclusions(graph.adjacency, head, body, starts, int(quota[rule]), buffers)
                keys = graph.keys(np.insert(rows[:, :2], 1, head // 2, axis=1))
                found.append((keys, np.full(len(rows), precision), precision * np.sqrt(rows[:, 2])))
            return found

        found = [rows for job in in_parallel(conclude, np.array_split(order, JOBS)) for rows in job]
        if not found:
            return super().conclusions(search)
        keys, precisions, weights = map(np.concatenate, zip(*found, strict=True))
        keys, first, back = np.unique(keys, return_index=True, return_inverse=True)
        strengths = rule_strength(precisions[first], np.bincount(back, weights))
        return graph.unkeyed(keys[np.argsort(-strengths)])

    def evidence(self, edges: Ints) -> list[list[Finding]]:
        found, ends = super().evidence(edges), (edges, inverse_edges(edges))
        for end in ends:
            for row, finding in self._by_paths(end, np.flatnonzero([not own for own in found])):
                found[row].append(finding)
        for row, finding in chain(*map(self._by_constants, ends)):
            found[row].append(finding)
        return [sorted(own, key=lambda f: -f.strength)[: self.config.reasons] for own in found]

    def _by_paths(self, edges: Ints, wanted: Ints) -> Iterator[tuple[int, Finding]]:
        for step in np.unique(edges[wanted, 1]).tolist():
            (bodies, counts), rows = self._worth_showing(step), wanted[edges[wanted, 1] == step]
            asked = self.graph.adjacency, edges[rows, ::2], bodies, self.config.reasons
            for at, place, steps, between in witnessing_walks(*asked):
                walk = (
                    Walk(inverse_path(steps), between[::-1]) if step % 2 else Walk(steps, between)
                )
                support, pairs, exact = counts[place].tolist()
                strength = self._discounted(support / (pairs + UNSEEN_PAIRS), len(steps))
                figures = support, pairs, bool(exact), strength
                yield rows[at], Finding("path", (walk,), None, walk.steps, *figures)

    def _worth_showing(self, step: int) -> tuple[np.ndarray, Ints]:
        """The step's rules, best first: their bodies, and their support, pairs and exactness."""
        if step not in self._shown:
            rules = self.paths
            own = np.arange(rules.step_rules[step], rules.step_rules[step + 1])
            lengths = (rules.bodies[own] != NO_STEP).sum(1)
            own = own[np.argsort(-self._discounted(rules.precision[own], lengths))]
            own = own[rules.precision[own] >= self.config.min_shown]
            counts = np.column_stack([x[own] for x in (rules.support, rules.pairs, rules.exact)])
            self._shown[step] = rules.bodies[own], np.rint(counts).astype(np.int64)
        return self._shown[step]

    def _discounted(self, precision: Any, length: Any) -> Any:
        return precision * self.config.step_discount ** (length - 1)

    def _by_constants(self, edges: Ints) -> Iterator[tuple[int, Finding]]:
        slots = self.graph.adjacency
        rows, bodies, *counts = best_constant_rules(slots, self.constants, edges).T
        columns = rows, edges[rows], slots.slot_step[bodies] ^ 1, slots.slot_source[bodies], *counts
        for row, entity, step, constant, by, other, support, pairs in np.column_stack(
            columns
        ).tolist():
            if other != constant:  # or it is a one-step path rule
                fact, claim = Walk((by,), (entity, other)), Walk((step,), (entity, constant))
                strength = support / (pairs + UNSEEN_PAIRS)
                yield (
                    row,
                    Finding("constant", (fact,), claim, (), support, pairs, strength=strength),
                )


class _Tallies(Prepared):
    """One pass applies every rule to a query, so it describes all the answers that it can."""

    proposes_last = True

    def __init__(self, rules: Rules, queries: Ints) -> None:
        self._rules, self._queries = rules, np.ascontiguousarray(queries)
        self._width = rules.graph.entity_count + 1
        self._keys, self._features = np.array([-1]), np.empty((0, len(RULE_FEATURES)), np.float32)

    def top_k(self, k: int, listed: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
        return self._apply(listed[0] * self._width + listed[1], k)

    def chances(self, table: FeatureTable) -> Floats:
        columns = [RULE_FEATURES.index(name) for name in ("share_of_rules", "rule_strength")]
        chances: Floats = self.features(table)[:, columns].prod(1)
        return chances

    def features(self, table: FeatureTable) -> Floats:
        keys = table.rows * self._width + table.edges[:, 2]
        if (self._keys[np.searchsorted(self._keys[:-1], keys)] != keys).any():
            self._apply(keys, 0)
        return self._features[np.searchsorted(self._keys[:-1], keys)]

    def _apply(self, keys: Ints, proposals: int) -> tuple[Ints, Ints]:
        graph, count = self._rules.graph, len(self._queries)
        # The place after every entity sorts last, and stands for a rule's proposal.
        spare = np.repeat(np.arange(1, count + 1) * self._width - 1, proposals)
        rows, tails = np.divmod(np.sort(np.append(np.unique(keys), spare)), self._width)
        tails[tails == graph.entity_count] = -1
        features = np.empty((len(rows), len(RULE_FEATURES)), np.float32)
        rules, offsets = self._rules, np.searchsorted(rows, np.arange(count + 1))
        asked = self._queries, offsets, tails, proposals, WalkBuffers.create(graph.entity_count)
        apply_rules(
            graph.adjacency, graph.edge_slots[1], rules.paths, rules.constants, *asked, features
        )
        keys, filled = rows * self._width + tails, np.flatnonzero(tails >= 0)
        order = filled[np.argsort(keys[filled], kind="stable")]
        self._keys, self._features = np.append(keys[order], -1), features[order]
        return rows[filled], tails[filled]
