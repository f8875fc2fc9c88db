// Each relation `path` of up to $length steps (3 at most) from $head to $tail, with the
// `probability` that a walk along it ends at $tail, when every step picks one of its targets at
// random (Lin et al. 2018, eqs. 1 and 2).
//
//   :param {head: 'Ada', tail: 'England', length: 2}
//
// First come the routes, as entities alone. Each hop is matched apart, so a route may use an edge
// twice.
MATCH (head:Entity {id: $head})
MATCH (tail:Entity {id: $tail})
WITH head, tail,
     COLLECT { MATCH (head)-[:!KG_CANDIDATE]-(near:Entity) RETURN DISTINCT near } AS firsts,
     COLLECT { MATCH (tail)-[:!KG_CANDIDATE]-(near:Entity) RETURN DISTINCT near } AS lasts
UNWIND [[head, tail]] + [via IN firsts WHERE $length >= 2 AND via IN lasts | [head, via, tail]] + COLLECT {
  UNWIND CASE WHEN $length >= 3 THEN firsts ELSE [] END AS first
  MATCH (first)-[:!KG_CANDIDATE]-(last)
  WHERE last IN lasts
  RETURN DISTINCT [head, first, last, tail]
} AS route

// Then the steps that can make each hop. An entity's edges are read once, for all its routes.
UNWIND range(1, size(route) - 1) AS place
WITH route[place - 1] AS here, collect({route: route, place: place}) AS hops
CALL (here) {
  MATCH (here)-[fact:!KG_CANDIDATE]-(there:Entity)
  // A self-loop matches once, but is a step in both directions.
  UNWIND CASE WHEN here = there THEN [false, true] ELSE [endNode(fact) = here] END AS inverse
  WITH {relation: type(fact), inverse: inverse} AS step, collect(DISTINCT there) AS targets
  RETURN collect({step: step, targets: targets}) AS exits
}
UNWIND hops AS hop
UNWIND [exit IN exits WHERE hop.route[hop.place] IN exit.targets] AS taken
WITH hop.route AS route,
     collect({place: hop.place, step: taken.step, probability: 1.0 / size(taken.targets)}) AS choices

// A walk is a route with one choice for each hop.
UNWIND reduce(walks = [{path: [], probability: 1.0}], place IN range(1, size(route) - 1) | COLLECT {
  UNWIND walks AS start
  UNWIND [choice IN choices WHERE choice.place = place] AS next
  RETURN {path: start.path + next.step, probability: start.probability * next.probability}
}) AS walk
RETURN walk.path AS path, sum(walk.probability) AS probability
ORDER BY probability DESC
