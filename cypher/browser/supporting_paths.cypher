// A candidate with its supporting paths
// Put its head, tail or relation between the quotes, by name or key and in any case. This takes the
// best candidate that fits.
WITH '' AS typedHead, '' AS typedTail, '' AS typedRelation
WITH [typed IN [typedHead, typedTail, typedRelation] | toLower(trim(typed))] AS wanted
MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
WHERE wanted[0] IN [''] + [key IN keys(head) | toLower(toStringOrNull(head[key]))]
  AND wanted[1] IN [''] + [key IN keys(tail) | toLower(toStringOrNull(tail[key]))]
  AND wanted[2] IN ['', toLower(candidate.relation), toLower(candidate.relation_name)]
  AND NOT EXISTS { (head)-[fact:!KG_CANDIDATE]->(tail) WHERE type(fact) = candidate.relation }
WITH head, candidate, tail ORDER BY candidate.confidence DESC, candidate.rank LIMIT 1
// `cited` lists each supporting fact as head id, type, tail id. In a graph of your own, an id is
// Label:key. The facts are found by walking from both ends over cited facts alone.
WITH head, candidate, tail,
     [i IN range(0, size(candidate.cited) - 1, 3) | candidate.cited[i..i + 3]] AS cited
RETURN head, candidate, tail, COLLECT {
  UNWIND [head, tail] AS start
  MATCH (start) (()-[fact]-() WHERE any(one IN cited WHERE one[1] = type(fact) AND all(
    end IN [{node: startNode(fact), id: one[0]}, {node: endNode(fact), id: one[2]}]
    WHERE end.node.id = end.id OR any(label IN labels(end.node) WHERE any(
      key IN keys(end.node) WHERE label + ':' + toStringOrNull(end.node[key]) = end.id))
  ))){1,3} ()
  WITH DISTINCT last(fact) AS found
  RETURN [startNode(found), found, endNode(found)]
} AS support
