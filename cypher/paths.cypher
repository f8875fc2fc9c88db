// Each relation `path` of up to $length steps from $head to $tail, with the `probability` that a
// walk along it ends at $tail, when every step picks one of its targets at random
// (Lin et al. 2018, eqs. 1 and 2).
//
//   :param {head: 'Ada', tail: 'England', length: 2}
//
// Probability spreads from the head, one layer of walks for each step. A walk is dropped as soon
// as it cannot reach the tail in the steps that are `left`.
MATCH (head:Entity {id: $head})
MATCH (tail:Entity {id: $tail})
WITH head, tail, COLLECT { MATCH (tail)-[:!KG_CANDIDATE]-(near:Entity) RETURN DISTINCT near } AS close
WITH tail, reduce(
  layers = [[{at: head, path: [], probability: 1.0}]], left IN range($length - 1, 0, -1) |
  layers + [COLLECT {
    UNWIND layers[-1] AS walk
    WITH walk.at AS here, collect(walk) AS walks
    CALL (here) {
      MATCH (here)-[fact:!KG_CANDIDATE]-(there:Entity)
      // A self-loop matches once, but is a step in both directions.
      UNWIND CASE WHEN here = there THEN [false, true] ELSE [endNode(fact) = here] END AS inverse
      WITH type(fact) AS relation, inverse, collect(DISTINCT there) AS targets
      RETURN {relation: relation, inverse: inverse} AS step, targets
    }
    UNWIND [n IN targets WHERE n = tail OR left > 1 OR (left = 1 AND n IN close)] AS target
    UNWIND walks AS arrived
    WITH target, arrived.path + step AS path, sum(arrived.probability / size(targets)) AS probability
    RETURN {at: target, path: path, probability: probability}
  }]
) AS spread
UNWIND spread[1..] AS layer
UNWIND [found IN layer WHERE found.at = tail] AS found
RETURN found.path AS path, found.probability AS probability
ORDER BY probability DESC
