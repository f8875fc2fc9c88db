"""The kinds of evidence. Each comes after those that it needs."""

from typing import Any

from kgstore.models.signals.base import Signal
from kgstore.models.signals.cardinality import Cardinality
from kgstore.models.signals.categories import Categories
from kgstore.models.signals.composed import Composed
from kgstore.models.signals.diffusion import Diffusion
from kgstore.models.signals.embedding import Embedding
from kgstore.models.signals.encoder import Encoder
from kgstore.models.signals.ensemble import Ensemble
from kgstore.models.signals.margins import Margins
from kgstore.models.signals.matching import Matching
from kgstore.models.signals.neighbourhoods import Neighbourhoods
from kgstore.models.signals.numbers import Numbers
from kgstore.models.signals.path_network import PathNetwork
from kgstore.models.signals.places import Places
from kgstore.models.signals.rules import Rules
from kgstore.models.signals.words import Words

SIGNALS: list[type[Signal[Any]]] = [
    Embedding,
    Rules,
    Margins,
    Composed,
    Neighbourhoods,
    Cardinality,
    Diffusion,
    PathNetwork,
    Ensemble,
    Matching,
    Categories,
    Numbers,
    Places,
    Words,
    Encoder,
]
