// Facts that are probably wrong
// The worst 25 that `kgstore check --write` found. The table has the reasons for each.
MATCH (suspect:KgSuspect)
MATCH (head) WHERE elementId(head) = suspect.head_node
MATCH (head)-[fact]->(tail)
WHERE elementId(tail) = suspect.tail_node AND type(fact) = suspect.type
RETURN head, fact, tail, suspect.doubt AS doubt, suspect.why AS why, suspect.instead AS instead
ORDER BY doubt DESC, suspect.rank
LIMIT 25
