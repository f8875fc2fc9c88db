"""What the texts at an edge's two ends have in common, and what entities with like texts have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgstore.adjacency import Floats, Ints, inverse_edges
from kgstore.engine.sparse_rows import (
    Matrix,
    best_products,
    normalised,
    pair_products,
    transposed,
)
from kgstore.models.archive import Archive
from kgstore.models.signals.base import Budget, Column, Context, Finding, Walk
from kgstore.models.signals.described import Described, DescribedConfig, Lists
from kgstore.models.signals.fields import Fields
from kgstore.models.signals.texts import TextConfig, Texts, read_texts

_COLUMNS = (
    *("text_cosine", "name_cosine", "head_in_text", "tail_in_text", "head_in_name", "tail_in_name"),
    *("head_votes", "tail_votes", "like_head_neighbours", "like_tail_neighbours"),
)


@dataclass(frozen=True)
class WordsConfig(DescribedConfig):
    shortlist: int = 72
    concluded: int = 12
    summed: int = 32  # of an entity's neighbours in the graph, whose texts stand for them all
    unseen_votes: float = 0.05  # so that a few faint likenesses prove little
    mention: float = 0.9  # the share of a name that a text must hold for a reason to say so


class Words(Described[WordsConfig]):
    name, defaults = "words", WordsConfig()
    own_columns = tuple(Column(name, increasing=True) for name in _COLUMNS)

    @classmethod
    def learn(cls, context: Context[WordsConfig], budget: Budget) -> Archive | None:
        return Archive({}, {}) if Fields.of(context.schema.graph).textual else None

    def describe(self, edges: Ints, step: int) -> np.ndarray:
        texts, (heads, _, tails) = self._texts, edges.T

        def both(left: Matrix, right: Matrix) -> list[Floats]:
            return [
                pair_products(left, right, *ends)[0] for ends in ((heads, tails), (tails, heads))
            ]

        return np.column_stack(
            [
                *(pair_products(own, own, heads, tails)[0] for own in (texts.vectors, texts.grams)),
                *both(texts.heading, texts.words),
                *both(texts.heading, texts.heading_words),
                self._votes(heads, step, tails),
                self._votes(tails, step ^ 1, heads),
                *both(texts.vectors, self._surroundings)[::-1],
            ]
        )

    def retrieve(self, heads: Ints, step: int) -> Lists:
        texts, given = self._texts, self.answers_of(step)
        return [
            (texts.queries[heads], texts.vector_index),
            (texts.words[heads], texts.heading_index),
            (texts.heading[heads], texts.vector_index),
            (texts.grams[heads], texts.gram_index),
            (texts.nearest[heads], given),
            (given[heads], self.cached("nearest to", lambda: transposed(texts.nearest))),
        ]

    def finding(self, edge: Ints, features: Floats) -> Finding | None:
        own, head, tail = dict(zip(_COLUMNS, features.tolist(), strict=True)), edge[0], edge[2]
        labels = {self.graph.labels.get(self.graph.entities[end], "") for end in (head, tail)}
        names = tuple(
            dict.fromkeys(f.name for f in self.fields.textual[::-1] if f.label in labels)
        )[:3]
        for end, way in (("tail", edge), ("head", inverse_edges(edge[None])[0])):
            if own[f"{end}_in_text"] >= self.config.mention:
                return Finding("mention", claim=Walk((way[1],), (way[0], way[2])), properties=names)
        head, step, tail = (
            edge if own["head_votes"] >= own["tail_votes"] else inverse_edges(edge[None])[0]
        )
        voters = self._texts.nearest[[head]].multiply(self.answers_of(step ^ 1)[[tail]]).tocoo()
        if not voters.nnz:
            return Finding("alike", properties=names)
        best = voters.col[np.argsort(-voters.data, kind="stable")[:2]].tolist()
        walks = tuple(Walk((int(step),), (voter, int(tail))) for voter in best)
        return Finding("votes", walks, Walk((step,), (head, tail)), properties=names)

    @cached_property
    def _texts(self) -> Texts:
        return self.fields.derived(read_texts, TextConfig())

    @cached_property
    def _surroundings(self) -> Matrix:
        """The mean text of each entity's neighbours."""
        links = self.neighbours(self.config.summed)
        return normalised(best_products(links, self._texts.vectors, TextConfig.terms))

    def _votes(self, heads: Ints, step: int, tails: Ints) -> Floats:
        """Among the texts nearest to each head that have this step, the share with this answer."""
        nearest, asked = self._texts.nearest, self.answers_of(step)
        voters = self.cached(("voters", step), lambda: nearest @ (np.diff(asked.indptr) > 0))
        votes: Floats = pair_products(nearest, self.answers_of(step ^ 1), heads, tails)[0]
        return np.asarray(votes / (voters[heads] + self.config.unseen_votes))
