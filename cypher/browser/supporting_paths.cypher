// A candidate with its supporting paths
// Put the names or keys of its head and tail between the quotes. With none, this takes the best.
WITH '' AS wantedHead, '' AS wantedTail
MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
WHERE (wantedHead = '' OR any(key IN keys(head) WHERE toStringOrNull(head[key]) = wantedHead))
  AND (wantedTail = '' OR any(key IN keys(tail) WHERE toStringOrNull(tail[key]) = wantedTail))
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
