// The content set of a path: its `size`, in distinct (head, tail) pairs, and `$top` of the `pairs`.
//
//   :param {path: [{relation: 'born_in', inverse: false}, {relation: 'capital', inverse: true}], top: 10}
//
// Each step is a MATCH of its own on the distinct entities reached so far. So a path may go back
// over the edge that it came by, and walks that meet at a hub go on from there as one.
MATCH (head:Entity)
WITH head, reduce(reached = [head], step IN $path | COLLECT {
  UNWIND reached AS here
  MATCH (here)-[fact:!KG_CANDIDATE]-(there:Entity)
  WHERE type(fact) = step.relation
    AND here = CASE WHEN step.inverse THEN endNode(fact) ELSE startNode(fact) END
  RETURN DISTINCT there
}) AS tails
WHERE size(tails) > 0
WITH sum(size(tails)) AS size, collect([tail IN tails[..$top] | [head.id, tail.id]]) AS samples
RETURN size, COLLECT { UNWIND samples AS sample UNWIND sample AS pair RETURN pair LIMIT $top } AS pairs
