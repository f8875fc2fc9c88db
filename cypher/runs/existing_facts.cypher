// The `places` of those $edges, given as [head, relationship type, tail], that are facts.
UNWIND range(0, size($edges) - 1) AS place
WITH place, $edges[place] AS edge
MATCH (head:Entity {id: edge[0]})
MATCH (tail:Entity {id: edge[2]})
WHERE EXISTS { (head)-[fact]->(tail) WHERE type(fact) = edge[1] }
   OR (edge[1] IN $undirected AND EXISTS { (tail)-[fact]->(head) WHERE type(fact) = edge[1] })
RETURN collect(place) AS places
