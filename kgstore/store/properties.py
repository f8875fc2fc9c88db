"""Candidates, runs and rules as Neo4j properties, which hold no maps and no nested lists."""

import json
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import asdict
from typing import Any

from kgstore.records import Candidate, Evidence, Rule, Run, Step, Triple

Properties = dict[str, Any]


def candidate_properties(
    candidate: Candidate, run: Run, rank: int, type_of: Callable[[str], str], undirected: Set[str]
) -> Properties:
    """`cited` repeats the facts in `evidence` as one flat list, since Cypher cannot parse JSON."""
    facts = dict.fromkeys(fact for walk in candidate.evidence for fact in _facts(walk))
    facts |= dict.fromkeys((t, r, h) for h, r, t in facts if r in undirected)  # either is stored
    return {
        "relation": candidate.relation,
        "relation_name": candidate.relation_name or candidate.relation,
        "score": float(candidate.score),
        "confidence": float(candidate.confidence),
        "model_confidence": candidate.model_confidence,
        "assumed_missing": run.settings.get("missing"),
        "rank": rank,
        "why": list(candidate.why),
        "evidence": evidence_texts(candidate.evidence),
        "cited": [text for h, relation, t in facts for text in (h, type_of(relation), t)],
        "source": run.source,
        "run": run.id,
    }


def merge_proposals(proposals: list[Properties]) -> Properties:
    """One relationship's properties: those of the first proposal, which carries the others."""
    newest, *earlier = proposals
    if not earlier:
        return newest
    return newest | {
        "earlier": [*map(proposal_text, earlier)],
        "earlier_runs": [proposal["run"] for proposal in earlier],
    }


def proposal_text(proposal: Properties) -> str:
    return json.dumps(proposal, ensure_ascii=False)


def split_proposals(stored: Properties) -> list[Properties]:
    """The inverse of `merge_proposals`."""
    newest = {key: value for key, value in stored.items() if not key.startswith("earlier")}
    return [newest, *map(json.loads, stored.get("earlier") or ())]


def to_candidate(head: str, tail: str, stored: Properties, names: dict[str, str]) -> Candidate:
    return Candidate(
        head,
        stored["relation"],
        tail,
        stored["score"],
        stored["confidence"],
        why=tuple(stored["why"]),
        evidence=to_evidence(stored["evidence"]),
        head_name=names.get(head, head),
        relation_name=stored["relation_name"],
        tail_name=names.get(tail, tail),
        model_confidence=stored.get("model_confidence"),
    )


def evidence_texts(evidence: Iterable[Evidence]) -> list[str]:
    return [json.dumps(asdict(walk), ensure_ascii=False) for walk in evidence]


def to_evidence(texts: Iterable[str]) -> tuple[Evidence, ...]:
    return tuple(_evidence(**json.loads(text)) for text in texts)


def run_properties(run: Run) -> Properties:
    """What the saved queries show is repeated outside the JSON, which Cypher cannot parse."""
    return asdict(run) | {
        "settings": json.dumps(run.settings),
        "metrics": json.dumps(run.metrics),
        "path": run.settings.get("path"),
        "method": run.settings.get("method"),
        "verdict": run.metrics.get("verdict"),
    }


def to_run(stored: Properties) -> Run:
    relations = stored.get("relations")
    return Run(
        **{key: stored[key] for key in ("id", "source", "created", "fingerprint", "version")},
        relations=None if relations is None else tuple(relations),
        seed=stored["seed"],
        settings=json.loads(stored["settings"]),
        metrics=json.loads(stored["metrics"]),
    )


def rule_properties(rule: Rule, rank: int) -> Properties:
    return {
        "name": f"{' ∧ '.join(map(str, rule.body))} ⇒ {rule.head}",
        "body": [step.relation for step in rule.body],
        "inverse": [step.inverse for step in rule.body],
        "head": rule.head,
        "support": rule.support,
        "jaccard": rule.jaccard,
        "confidence": rule.confidence,
        "rank": rank,
    }


def to_rule(stored: Properties) -> Rule:
    body = tuple(map(Step, stored["body"], stored["inverse"]))
    return Rule(body, stored["head"], stored["support"], stored["jaccard"], stored["confidence"])


def _evidence(steps: list[Properties], entities: list[str], **rest: Any) -> Evidence:
    rest["missing"] = tuple(rest.get("missing") or ()) or None
    rest["properties"] = tuple(rest.get("properties", ()))
    return Evidence(steps=tuple(Step(**step) for step in steps), entities=tuple(entities), **rest)


def _facts(walk: Evidence) -> Iterator[Triple]:
    for step, here, there in zip(walk.steps, walk.entities, walk.entities[1:], strict=False):
        yield (there, step.relation, here) if step.inverse else (here, step.relation, there)
