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
from kgstore.models.signals.texts import TextConfig, Texts, read_texts, words_in

_COLUMNS = (
    *("text_cosine", "name_cosine", "head_in_text", "tail_in_text", "head_in_name", "tail_in_name"),
    *("head_votes", "tail_votes", "like_head_neighbours", "like_tail_neighbours"),
)


@dataclass(frozen=True)
class WordsConfig(DescribedConfig):
    shortlist: int = 72
    concluded: int = 12
    summed: int = 32  # of an entity's neighbours in the graph, whose texts stand for them all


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
                *self.votes(texts.nearest, edges, step),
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
        own, backwards = dict(zip(_COLUMNS, features, strict=True)), inverse_edges(edge[None])[0]
        for head, step, tail in (edge.tolist(), backwards.tolist()):
            name = set(words_in(self.graph.name(tail)))
            if found := [key for key, words in self._words(head).items() if name and name <= words]:
                return Finding("mention", claim=Walk((step,), (head, tail)), properties=(found[0],))
        head, step, tail = (edge if own["head_votes"] >= own["tail_votes"] else backwards).tolist()
        walks = self.voters(self._texts.nearest, head, step, tail)
        like = walks[0].entities[0] if walks else tail
        other, texts = set(words_in(self.fields.documents[like])), self._words(head)
        if not texts:
            return None
        names = (max(texts, key=lambda key: len(texts[key] & other)),)
        return Finding(
            "votes" if walks else "alike", walks, Walk((step,), (head, tail)), properties=names
        )

    def _words(self, entity: int) -> dict[str, set[str]]:
        return {key: set(words_in(text)) for key, text in self.fields.texts_of(entity).items()}

    @cached_property
    def _texts(self) -> Texts:
        return self.fields.derived(read_texts, TextConfig())

    @cached_property
    def _surroundings(self) -> Matrix:
        """The mean text of each entity's neighbours."""
        links = self.neighbours(self.config.summed)
        return normalised(best_products(links, self._texts.vectors, TextConfig.terms))
