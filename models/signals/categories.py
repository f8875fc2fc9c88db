"""Rules whose condition is a value that many share: its country is Peru ⇒ it speaks Spanish."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgstore.adjacency import Floats, Ints, inverse_edges
from kgstore.engine.sparse_rows import Matrix, matrix, pair_products, strongest, transposed
from kgstore.models.archive import Archive
from kgstore.models.signals.base import Budget, Column, Context, Finding, Walk
from kgstore.models.signals.described import Described, DescribedConfig, Lists
from kgstore.models.signals.fields import Fields
from kgstore.sensitive import MIN_SHARING, look_secret


@dataclass(frozen=True)
class CategoriesConfig(DescribedConfig):
    unseen_members: int = 5  # so that a small category proves little
    telling: float = 1.5  # times the answer's usual share, for a category to be a reason
    answers: int = 100  # of each category, which are proposed


class _Categories(NamedTuple):
    members: Matrix  # entities by categories
    words: list[tuple[str, str]]  # each one's property and value


class Categories(Described[CategoriesConfig]):
    name, defaults = "categories", CategoriesConfig()
    own_columns = tuple(
        Column(f"{end}_category_{figure}", increasing=True)
        for end in ("head", "tail")
        for figure in ("mean", "precision")
    )

    @classmethod
    def learn(cls, context: Context[CategoriesConfig], budget: Budget) -> Archive | None:
        return (
            Archive({}, {}) if Fields.of(context.schema.graph).derived(_categories).words else None
        )

    def describe(self, edges: Ints, step: int) -> np.ndarray:
        members, columns = self.fields.derived(_categories).members, []
        for own, (heads, _, tails) in ((step, edges.T), (step ^ 1, inverse_edges(edges).T)):
            total, best = pair_products(members, self._rules(own)[0], heads, tails)
            columns += [
                total / np.maximum(members.indptr[heads + 1] - members.indptr[heads], 1),
                best,
            ]
        return np.column_stack(columns)

    def retrieve(self, heads: Ints, step: int) -> Lists:
        likeliest = self.cached(
            ("likeliest", step),
            lambda: strongest(transposed(self._rules(step)[0]), self.config.answers).power(2),
        )
        return [(self.fields.derived(_categories).members[heads], likeliest)]

    def finding(self, edge: Ints, features: Floats) -> Finding | None:
        head, step, tail = (
            edge if features[1] >= features[3] else inverse_edges(edge[None])[0]
        ).tolist()
        categories, (precisions, sizes) = self.fields.derived(_categories), self._rules(step)
        own = categories.members[[head]].multiply(precisions[[tail]]).tocoo()
        if not own.nnz:
            return None
        best, precision = own.col[own.data.argmax()], float(own.data.max())
        usual = self.answers_of(step ^ 1)[[tail]].nnz / self.context.schema.domain_sizes[step]
        if precision < self.config.telling * usual:
            return None
        (name, value), size = categories.words[best], int(sizes[best])
        support = round(precision * (size + self.config.unseen_members))
        walks, claim = (Walk((), (head,)),), Walk((step,), (head, tail))
        return Finding("category", walks, claim, (), support, size, True, precision, (name,), value)

    def _rules(self, step: int) -> tuple[Matrix, Floats]:
        """Answers by the precision of each category, and how many of its members have the step."""

        def count() -> tuple[Matrix, Floats]:
            members, given = self.fields.derived(_categories).members, self.answers_of(step)
            sizes = (np.diff(given.indptr) > 0).astype(np.float32) @ members
            together = (transposed(given) @ members).tocoo()
            precisions = together.data / (sizes[together.col] + self.config.unseen_members)
            return matrix(together.row, together.col, together.shape, precisions), sizes

        return self.cached(("rules", step), count)


def _categories(fields: Fields) -> _Categories:
    tokens, names = fields.tokens, [field.name for field in fields.cells]
    shared = tokens[tokens.groupby(["field", "value"])["entity"].transform("size") >= MIN_SHARING]
    secret = [text for text in shared["text"].unique() if look_secret([text])]
    groups = (shared := shared[~shared["text"].isin(secret)]).groupby(["field", "value"])
    firsts = groups[["text"]].first().reset_index()
    words = [(names[at], text) for at, text in zip(firsts["field"], firsts["text"], strict=True)]
    return _Categories(matrix(shared["entity"], groups.ngroup(), (fields.count, len(words))), words)
