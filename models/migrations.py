"""Model files of released formats, as today's."""

import numpy as np
import torch

from kgstore.models.archive import Archive

_QUERY = ("answers", "degree", "capacity", "kind_fit", "kind_mean", "kind_share", "missing")
_STEP = ("domain_size", "mean_answers", "single_share")
# Format 1's trees read these by position. The list is fixed, whatever becomes of the signals.
_COLUMNS_1 = (
    *("prior", "score", "log_chance", "embedding_rank", "score_gap", "best_score", "spread"),
    *("rule_strength", "best_pca_precision", "second_pca_precision", "summed_pca_precision"),
    *("best_precision", "walk_probability", "walk_count", "best_one_step", "best_two_steps"),
    *("best_three_steps", "rule_count", "rule_share", "best_tail_constant", "summed_tail_constant"),
    *("best_head_constant", "summed_head_constant", "rule_rank", "strength_gap", "share_of_walks"),
    *("share_of_rules", "score_margin", "reverse_score", "reverse_margin", "composed_margin"),
    *("loop", "links", "common_neighbours", "adamic_adar", "similarity", "nearest_answer"),
    *("mean_answer", "nearest_head", "mean_head", *_QUERY, *(f"reverse_{n}" for n in _QUERY)),
    *(*_STEP, "symmetry", "loop_share", *(f"reverse_{name}" for name in _STEP)),
)
_RULE_FIELDS_1 = {
    "confidence": "precision",
    "precision": "pca_precision",
    "mean_precision": "mean_pca_precision",
}
_CEILING_1 = 0.98
_RULED_OUT_1 = -100.0  # format 1 never learned from edges that are out of place, and gave them 0
_CURVE_POINTS = 2000


def upgraded(archive: Archive) -> Archive:
    """Format 1 had one fixed set of signals, and today's default config."""
    if (old := archive.document)["format"] > 1:
        return archive
    scorers = [Archive(s, archive.group(f"scorers/{i}")) for i, s in enumerate(old["scorers"])]
    rules = {_RULE_FIELDS_1.get(name, name): x for name, x in archive.group("rules").items()}
    members = {str(i): scorer for i, scorer in enumerate(scorers[1:])}
    columns = [*_COLUMNS_1, *(f"ensemble_{i}_{ends}" for i in members for ends in ("one", "both"))]
    signals = {
        "embedding": scorers[0],
        "rules": Archive({}, rules),
        "composed": Archive({"rules": old["composed"] or []}, archive.group("composed")),
        "ensemble": Archive.of_parts(members),
    } | dict.fromkeys(("margins", "neighbourhoods", "cardinality"), Archive({}, {}))
    own_end = [name for name in _COLUMNS_1 if not name.startswith("reverse_")]
    heads = {
        "ranker": old["ranker"] and old["ranker"] | {"columns": columns},
        "confidence": {"columns": own_end, "trees": old["confidence"]}
        | {"weights": {"start": 1.0, "against": _RULED_OUT_1}, "slope": 1.0},
        **{"audit": old["audit"], "budget": old["budget"], "config": {}},
    }
    parts = {
        "signals": Archive.of_parts(signals, columns=dict.fromkeys(columns, 1)),
        "heads": Archive(heads, {"curve": _curve_1(archive.tensors["confidence/knots"])}),
        "facts": Archive({}, {name: archive.tensors[name] for name in ("trained", "valid")}),
    }
    training = dict(old["training"])
    training |= {"settings": training.pop("changes"), "ensemble": training.pop("partners")}
    about = {name: old[name] for name in ("id", "database", "entities", "relations")}
    return Archive.of_parts(parts, training=training, undirected=[], described=[], **about)


def _curve_1(knots: torch.Tensor) -> torch.Tensor:
    """Its knots gave the share of held-out facts, of which it supposed as many to be missing."""
    scores, shares = knots.numpy()
    dense = np.union1d(scores, np.linspace(scores[0], scores[-1], _CURVE_POINTS))
    share = np.interp(dense, scores, shares)
    curve = np.stack([dense, np.minimum(share / (1 - share), _CEILING_1)])
    ruled_out = [[_RULED_OUT_1 / 2, _RULED_OUT_1 / 3], [0, curve[1, 0]]]
    return torch.from_numpy(np.hstack([ruled_out, curve]))
