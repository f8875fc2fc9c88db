"""The words of each entity's text, weighted by TF-IDF, and the entities whose texts are nearest."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kgstore.adjacency import places_in_groups
from kgstore.engine.sparse_rows import (
    Matrix,
    best_products,
    identity,
    matrix,
    normalised,
    pair_products,
    strongest,
    transposed,
)
from kgstore.models.signals.fields import Fields

_IDEOGRAM = "\u3040-\u30ff\u3400-\u9fff"  # each is a word
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0e7f"  # which `\w` leaves out of words
_WORD = re.compile(rf"[{_IDEOGRAM}]|(?:[^\W_{_IDEOGRAM}]+|[{_MARKS}]+)++(?:\+\+|#)?")


@dataclass(frozen=True)
class TextConfig:
    stem: int = 6  # letters of each word, which joins its inflections in most languages
    gram: int = 4  # letters of a name that are compared at a time
    terms: int = 64  # the weightiest of each text, which describe it
    searched: int = 16  # of those, which find others like it
    postings: int = 200  # texts of each label that a term leads to, which keeps a search linear
    neighbours: int = 30


class Texts(NamedTuple):
    """Each has a row for each entity. An index has one for each term."""

    vectors: Matrix  # of unit length
    words: Matrix  # 1 for every word of the text
    heading: Matrix  # its words' weights, which sum to 1
    heading_words: Matrix
    grams: Matrix  # of the heading, of unit length
    queries: Matrix  # the terms to search by
    vector_index: Matrix
    heading_index: Matrix
    gram_index: Matrix
    nearest: Matrix  # the squared cosines of the most similar texts of the same label


def read_texts(fields: Fields, config: TextConfig) -> Texts:
    count = fields.count
    split = [
        [word[: config.stem] for word in words_in(text)]
        for text in (*fields.documents, *fields.headings)
    ]
    counts = _counted(split)
    words, heading_words = counts[:count].sign(), counts[count:].sign()
    rarity = _rarity(words)
    vectors = normalised(strongest(_weighted(counts[:count].log1p(), rarity), config.terms))
    heading = normalised(_weighted(heading_words, rarity), 1)
    padded = (f" {' '.join(words_in(text[:100]))} " for text in fields.headings)
    grams = _counted(
        [[own[at : at + config.gram] for at in range(len(own) - config.gram + 1)] for own in padded]
    ).sign()
    grams = normalised(_weighted(grams, _rarity(grams)))
    queries = strongest(vectors, config.searched)
    indexes = [_index(fields, own, config.postings) for own in (vectors, heading, grams)]
    nearest = _nearest(fields, vectors, queries, indexes[0], config.neighbours)
    return Texts(vectors, words, heading, heading_words, grams, queries, *indexes, nearest)  # type: ignore[call-arg]


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _counted(texts: list[list[str]]) -> Matrix:
    terms, distinct = pd.factorize(np.array([term for own in texts for term in own], object))
    rows = np.repeat(np.arange(len(texts)), [*map(len, texts)])
    return matrix(rows, terms, (len(texts), len(distinct) + 1))


def _rarity(words: Matrix) -> np.ndarray:
    return np.asarray(np.log((words.shape[0] + 1) / (words.sum(0) + 0.5)))


def _weighted(counts: Matrix, rarity: np.ndarray) -> Matrix:
    own = counts.tocoo()
    return matrix(own.row, own.col, own.shape, own.data * rarity[own.col])


def _index(fields: Fields, rows: Matrix, postings: int) -> Matrix:
    own = rows.tocoo()
    lists = own.col.astype(np.int64) * (fields.labels.max() + 1) + fields.labels[own.row]
    order = np.lexsort([-own.data, lists])
    kept = order[places_in_groups(lists[order]) < postings]
    return transposed(matrix(own.row[kept], own.col[kept], own.shape, own.data[kept]))


def _nearest(fields: Fields, vectors: Matrix, queries: Matrix, index: Matrix, k: int) -> Matrix:
    found, selves = [], identity(fields.count)
    for label in np.unique(fields.labels):
        own = np.flatnonzero(same := fields.labels == label)
        rows, columns = best_products(queries[own], index, k, same, selves[own]).nonzero()
        found.append((own[rows], columns.astype(np.int64)))
    rows, columns = map(np.concatenate, zip(*found, strict=True))
    return matrix(
        rows, columns, selves.shape, pair_products(vectors, vectors, rows, columns)[0] ** 2
    )
