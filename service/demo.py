"""The main job on the bundled graph, with some of its facts hidden and a few made wrong."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from kgstore.errors import KgstoreError
from kgstore.facts import COLUMNS
from kgstore.files import read_triples
from kgstore.graph import Graph
from kgstore.models.pipeline.config import SplitConfig
from kgstore.models.pipeline.corruptions import rewired
from kgstore.models.pipeline.splits import hold_out
from kgstore.records import Suspect
from kgstore.service.checking import check
from kgstore.service.completion import Completion, complete
from kgstore.service.session import Session

SAMPLE = Path(__file__).with_name("sample") / "facts.tsv"
HIDDEN_SHARE, HIDING_SEED = 0.1, 1
PLANTED = 20  # wrong facts, each in the place of a hidden one


@dataclass(frozen=True)
class Demo(Completion):
    home: Path
    hidden: int
    recovered: int  # hidden facts among the candidates
    recovered_in_best_100: int
    planted: int
    planted_found: int  # among as many of the worst suspects
    suspects: list[Suspect]


def demo(session: Session) -> Demo:
    """The workspace must be empty, or hold only the demo's graph."""
    whole = Graph.from_facts(read_triples(SAMPLE))
    stored = session.graph()
    if len(stored.triples) and (whole.encode(stored.decode(stored.triples)) < 0).any():
        raise KgstoreError(
            f"{session.home} holds facts of your own, which the demo must not mix with. "
            "Give it another --home."
        )
    hidden = hold_out(whole, HIDDEN_SHARE, HIDING_SEED, 0, SplitConfig())
    random = np.random.default_rng(HIDING_SEED)
    planted = whole.decode(rewired(random.permutation(hidden)[:PLANTED], whole, random))
    shown = pd.DataFrame(whole.decode(whole.without(hidden).triples) + planted, columns=COLUMNS)
    done, suspects = complete(session, shown), check(session, write=True).suspects
    found = whole.contains(whole.encode((e.head, e.relation, e.tail) for e in done.edges))
    return Demo(
        **vars(done),
        home=session.home,
        hidden=len(hidden),
        recovered=int(found.sum()),
        recovered_in_best_100=int(found[:100].sum()),
        planted=len(planted),
        planted_found=sum(suspect.triple in planted for suspect in suspects[: len(planted)]),
        suspects=suspects,
    )
