"""Facts as English clauses, by what a relation's name looks like."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from kgstore.graph import Graph

if TYPE_CHECKING:
    from kgstore.models.signals.base import Walk

_PREPOSITIONS = {"in", "on", "at", "of", "to", "by", "with", "from", "for", "under", "into"}
_VERBS = {"is", "are", "was", "were", "has", "have", "had", "can", "may", "does"}
_PAST = {"sold", "bought", "wrote", "written", "made", "won", "led", "built", "known"}
# Before a preposition these are states, as in "is based in", unlike "acted in".
_STATES = {"based", "located", "situated", "contained", "listed", "employed", "married", "related"}
_STATES |= {"connected", "linked", "associated", "affiliated", "educated", "headquartered", "used"}
_WORDS = re.compile(r"[A-Za-z]+([ _-][A-Za-z]+)*")


@cache
def predicate(relation: str) -> str:
    """What goes between the head and the tail: `city_in` gives "is a city in"."""
    if not _WORDS.fullmatch(relation):
        return f"has {relation}"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", relation).lower().split()
    text, first, last = " ".join(words), words[0], words[-1]
    past = first.endswith("ed") or first in _PAST
    if text == "isa":
        return "is a"
    if first == "born":
        return f"was {text}"
    if (last == "by" and past) or (first in _STATES and last in _PREPOSITIONS):
        return f"is {text}"
    if first in _VERBS or past or re.search(r"[^sui]s$", first):
        return text
    if last in ("of", "in") and len(words) > 1 and not first.endswith("ing"):
        return f"is {'an' if first[0] in 'aeio' else 'a'} {text}"
    return f"is {text}" if _PREPOSITIONS & {first, last} else f"has {text}"


def stated(graph: Graph, triples: Iterable[Iterable[int]]) -> str:
    """As in "Callao is a city in Peru, and is in time zone Peru Time"."""
    facts = [(h, f"{predicate(graph.relation_name(r))} {graph.name(t)}") for h, r, t in triples]
    one_subject = len({head for head, _ in facts}) == 1
    clauses = [
        said if one_subject and place else f"{graph.name(head)} {said}"
        for place, (head, said) in enumerate(facts)
    ]
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))


def walked(graph: Graph, *walks: "Walk") -> str:
    """The facts along these walks."""
    steps = (own for w in walks for own in zip(w.entities, w.steps, w.entities[1:], strict=False))
    return stated(graph, ((t, s // 2, h) if s % 2 else (h, s // 2, t) for h, s, t in steps))


def share(part: int, whole: int, *, exact: bool = True) -> str:
    """As in "91% of the time (184 of 202)". Only all or none reads as 100% or 0%."""
    percent = round(100 * part / max(whole, 1))
    percent = min(max(percent, part > 0), 100 - (part < whole))
    return f"{percent:d}% of the time ({'' if exact else 'about '}{part:,} of {whole:,})"
