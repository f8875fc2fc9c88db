"""What a sentence encoder makes of the texts at an edge's two ends."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, normalize

from kgstore.adjacency import Floats, Ints, both_ways
from kgstore.engine.sparse_rows import identity, matrix
from kgstore.graph import Graph
from kgstore.models.archive import Archive
from kgstore.models.devices import inner_products, product_dtype
from kgstore.models.embeddings.scoring import top_k
from kgstore.models.signals.base import Budget, Column, Context, Finding
from kgstore.models.signals.described import Described, DescribedConfig, Lists

_SCORES_AT_ONCE = 20_000_000
_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class EncoderConfig(DescribedConfig):
    shortlist: int = 64
    hidden: int = 512
    batch: int = 1024  # edges, whose other tails are each one's negatives
    epochs: int = 4
    steps: tuple[int, int] = (50, 1500)  # of training, at least and at most
    learning_rate: float = 3e-3
    temperature: float = 0.05
    dropout: float = 0.1
    summed: int = 32  # of an entity's neighbours in the graph, whose texts stand for them all
    searched: int = 128  # answers, among which those that are not yet facts are proposed


class Adapter(nn.Module):
    """Turns the frozen vectors into queries, for each step, and answers. It starts as a cosine."""

    def __init__(self, width: int, hidden: int, steps: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.key_inner, self.key_outer = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.by_step = nn.Embedding(steps, 2 * hidden)
        for weight in (*self.outer.parameters(), *self.key_outer.parameters(), self.by_step.weight):
            nn.init.zeros_(weight)
        self._scale = width**0.5

    def ask(self, vectors: Tensor, steps: Tensor) -> Tensor:
        gain, shift = self.by_step(steps).chunk(2, -1)
        change = self.outer(gelu(self.inner(self._scale * vectors) * (1 + gain) + shift))
        return normalize(vectors + change / self._scale)

    def answer(self, vectors: Tensor) -> Tensor:
        change = self.key_outer(gelu(self.key_inner(self._scale * vectors)))
        return normalize(vectors + change / self._scale)


class Encoder(Described[EncoderConfig]):
    name, defaults = "encoder", EncoderConfig()
    own_columns = tuple(
        Column(f"encoder_{name}", increasing=True)
        for name in ("cosine", "forward", "backward", "head_neighbours", "tail_neighbours")
    )

    @classmethod
    def learn(cls, context: Context[EncoderConfig], budget: Budget) -> Archive | None:
        graph, config = context.schema.graph, context.config
        if not graph.text_vectors:
            return None
        vectors = torch.from_numpy(_vectors(graph, 0)).to(context.device)
        edges = torch.from_numpy(both_ways(graph.triples)).to(context.device)
        count = int(
            np.clip(budget.effort * config.epochs * len(edges) / config.batch, *config.steps)
        )
        dtype = product_dtype(context.device)
        with torch.random.fork_rng(), torch.enable_grad():
            torch.manual_seed(budget.job.training.seed)
            adapter = Adapter(vectors.shape[1], config.hidden, graph.step_count).to(context.device)
            optimizer = torch.optim.AdamW(adapter.parameters())
            schedule = torch.optim.lr_scheduler.OneCycleLR(
                optimizer, config.learning_rate, count, pct_start=0.1
            )
            for _ in range(count):
                batch = edges[torch.randint(len(edges), (min(config.batch, len(edges)),))]
                optimizer.zero_grad()
                with torch.autocast(context.device.type, dtype, enabled=dtype != torch.float32):
                    loss = _loss(adapter, vectors, batch, config)
                loss.backward()
                optimizer.step()
                schedule.step()
        return Archive({}, {name: own.cpu() for name, own in adapter.state_dict().items()})

    def describe(self, edges: Ints, step: int) -> np.ndarray:
        vectors, around, (heads, _, tails) = self._vectors, self._surroundings, edges.T
        columns = [_dots(vectors, vectors, heads, tails)]
        for own, near, far in ((step, heads, tails), (step ^ 1, tails, heads)):
            asking, back = np.unique(near, return_inverse=True)
            columns.append(_dots(self._queries(asking, own), self._keys, back, far))
        return np.column_stack(
            [*columns, _dots(around, vectors, heads, tails), _dots(around, vectors, tails, heads)]
        )

    def retrieve(self, heads: Ints, step: int) -> Lists:
        count, queries = self.graph.entity_count, torch.from_numpy(self._queries(heads, step))
        answers = np.flatnonzero(~self.context.schema.wrong_answers(step))
        keys, parts = (
            torch.from_numpy(self._keys[answers]),
            queries.split(_SCORES_AT_ONCE // count + 1),
        )
        found = [top_k(inner_products(own, keys), self.config.searched) for own in parts]
        scores, places = map(np.concatenate, zip(*found, strict=True))
        tails = answers[places]
        rows = np.arange(len(heads)).repeat(tails.shape[1])
        best = matrix(rows, tails.ravel(), (len(heads), count), scores.ravel())
        return [(best, self.cached("identity", lambda: identity(count)))]

    def finding(self, edge: Ints, features: Floats) -> Finding | None:
        """It reads a node's texts as one, so the reason names the main text of each end."""
        texts = [self.fields.texts_of(end) for end in edge[::2].tolist()]
        names = [max((len(text), key) for key, text in own.items())[1] for own in texts if own]
        return Finding("meaning", properties=tuple(dict.fromkeys(names))) if names else None

    @cached_property
    def _adapter(self) -> Adapter:
        hidden, width = self.learned.tensors["inner.weight"].shape
        with torch.device("meta"):
            adapter = Adapter(width, hidden, len(self.learned.tensors["by_step.weight"]))
        adapter.load_state_dict(self.learned.tensors, assign=True)
        return adapter.requires_grad_(False)

    @cached_property
    def _vectors(self) -> Floats:
        return _vectors(self.graph, self._adapter.inner.in_features)

    @cached_property
    def _keys(self) -> Floats:
        return _unless_blank(self._adapter.answer, self._vectors)

    @cached_property
    def _surroundings(self) -> Floats:
        return normalize(
            torch.from_numpy(self.neighbours(self.config.summed) @ self._vectors)
        ).numpy()

    def _queries(self, heads: Ints, step: int) -> Floats:
        return _unless_blank(
            partial(self._adapter.ask, steps=torch.tensor([step])), self._vectors[heads]
        )


def _unless_blank(adapt: Callable[[Tensor], Tensor], vectors: Floats) -> Floats:
    own = torch.from_numpy(vectors)
    return (adapt(own) * own.any(1, keepdim=True)).numpy()


def _vectors(graph: Graph, width: int) -> Floats:
    """Zero for an entity with no text."""
    nothing = 0 * next(iter(graph.text_vectors.values()), np.zeros(width, np.float32))
    return np.stack([graph.text_vectors.get(entity, nothing) for entity in graph.entities])


def _loss(adapter: Adapter, vectors: Tensor, edges: Tensor, config: EncoderConfig) -> Tensor:
    """InfoNCE. A head is its own hardest wrong answer, as its text is the likest."""
    heads, steps, tails = edges.T
    near, far = (nn.functional.dropout(vectors[own], config.dropout) for own in (heads, tails))
    queries, keys = adapter.ask(near, steps), adapter.answer(far)
    repeats = (tails[:, None] == tails).fill_diagonal_(False)
    own = (queries * adapter.answer(near)).sum(1, keepdim=True)
    logits = torch.cat([(queries @ keys.T).masked_fill(repeats, -1), own], 1) / config.temperature
    return cross_entropy(logits, torch.arange(len(edges), device=edges.device))


def _dots(left: Floats, right: Floats, firsts: Ints, seconds: Ints) -> Floats:
    parts = (slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(firsts), _PAIRS_AT_ONCE))
    return np.concatenate(
        [np.einsum("ij,ij->i", left[firsts[own]], right[seconds[own]]) for own in parts]
    )
