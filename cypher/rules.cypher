// Every rule `body` ⇒ `head` with a two-step body and a forward head, with its `support`,
// `jaccard` and `confidence`.
//
//   :param {min_support: 50, min_jaccard: 0.4}
//
// Walks through hubs far outnumber triangles. So supports come first, from the triangles, and a
// body's content set is counted only if the rule could still reach $min_jaccard.
MATCH (from:Entity)-[fact:!KG_CANDIDATE]->(to:Entity)
WITH type(fact) AS head, collect(DISTINCT [from, to]) AS pairs
WITH head, pairs, size(pairs) AS facts
WHERE facts >= $min_support
CALL (pairs) {
  UNWIND pairs AS pair
  WITH pair[0] AS h, pair[1] AS t
  WITH h, t, COUNT { (h)--() } <= COUNT { (t)--() } AS fromHead
  WITH h, t, fromHead,
       CASE WHEN fromHead THEN h ELSE t END AS near, CASE WHEN fromHead THEN t ELSE h END AS far
  // Two MATCH clauses, so that both steps may use one edge. SKIP stops the planner from merging
  // them and starting at the busier end.
  MATCH (near)-[x:!KG_CANDIDATE]-(m:Entity)
  WITH * SKIP 0
  MATCH (m)-[y:!KG_CANDIDATE]-(far)
  WITH h, m, t, CASE WHEN fromHead THEN x ELSE y END AS a, CASE WHEN fromHead THEN y ELSE x END AS b
  // A self-loop matches once, but is a step in both directions.
  UNWIND CASE WHEN h = m THEN [false, true] ELSE [endNode(a) = h] END AS aInverse
  UNWIND CASE WHEN m = t THEN [false, true] ELSE [endNode(b) = m] END AS bInverse
  RETURN [type(a), aInverse, type(b), bInverse] AS body, count(DISTINCT [h, t]) AS support
}
WITH body, head, facts, support
WHERE support >= $min_support AND toFloat(support) / facts >= $min_jaccard
WITH body, collect({head: head, facts: facts, support: support}) AS heads, max(support) AS most
WITH collect({body: body, heads: heads, most: most}) AS supported, collect(body) AS bodies

// A body's content set is a union of blocks, sources × targets, one for each middle entity.
// The two branches are joined on `body`.
CALL (supported, bodies) {
  UNWIND supported AS row
  RETURN row.body AS body, row, null AS block
  UNION ALL
  MATCH (middle:Entity)
  WITH middle, COLLECT {
    MATCH (middle)-[edge:!KG_CANDIDATE]-(other:Entity)
    UNWIND CASE WHEN middle = other THEN [false, true] ELSE [endNode(edge) = middle] END AS inverse
    WITH type(edge) AS relation, inverse, collect(DISTINCT other) AS ends
    RETURN {relation: relation, inverse: inverse, ends: ends}
  } AS steps
  UNWIND steps AS back
  UNWIND steps AS onward
  WITH back, onward, [back.relation, NOT back.inverse, onward.relation, onward.inverse] AS body
  WHERE body IN bodies
  RETURN body, null AS row, [back.ends, onward.ends] AS block
}
WITH body, collect(row)[0] AS row, collect(block) AS blocks,
     max(size(block[0]) * size(block[1])) AS largest
WHERE toFloat(row.most) / largest >= $min_jaccard
CALL (blocks) {
  UNWIND blocks AS block
  UNWIND block[0] AS source
  WITH source, collect(block[1]) AS reached
  RETURN sum(COUNT { UNWIND reached AS targets UNWIND targets AS target RETURN DISTINCT target }) AS joined
}
UNWIND row.heads AS rule
WITH body, rule, joined, toFloat(rule.support) / (joined + rule.facts - rule.support) AS jaccard
WHERE jaccard >= $min_jaccard
RETURN [{relation: body[0], inverse: body[1]}, {relation: body[2], inverse: body[3]}] AS body,
       rule.head AS head, rule.support AS support, jaccard,
       toFloat(rule.support) / joined AS confidence
ORDER BY jaccard DESC, support DESC
