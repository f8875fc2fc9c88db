// Creates fact i from $entities[$heads[i]] to $entities[$tails[i]], of type $types[$relations[i]].
// $batch is null unless `undo` may take the facts out again.
// Each entity is looked up once, however many facts it has, and one plan serves every type.
// Some 5.26 releases are reported to reuse the previous row's type, so `wrong` counts the facts
// that did not come out as asked, for the caller to check before it commits.
WITH [id IN $entities | COLLECT { MATCH (n:Entity {id: id}) RETURN n }[0]] AS nodes
UNWIND range(0, size($heads) - 1) AS i
WITH nodes[$heads[i]] AS head, $types[$relations[i]] AS type, nodes[$tails[i]] AS tail
CREATE (head)-[fact:$(type) {kg_ingested: true, kg_batch: $batch}]->(tail)
RETURN count(CASE WHEN type(fact) <> type THEN 1 END) AS wrong
