// Whether a node labelled <name> is in a fact, and has none of the $keyed labels to go by. With
// any $chosen labels, it must carry one of those.
RETURN EXISTS {
  (n:<name>)-[:!KG_CANDIDATE]-()
  WHERE none(label IN labels(n) WHERE label IN $keyed)
    AND ($chosen = [] OR any(label IN labels(n) WHERE label IN $chosen))
} AS needed
