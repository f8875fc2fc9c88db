// Records the $suspects, given as [head, tail, properties]. The saved query finds the two nodes by
// their element ids, since in a user's own graph no one property holds an entity's id.
UNWIND $suspects AS row
MATCH (head:Entity {id: row[0]})
MATCH (tail:Entity {id: row[1]})
CREATE (suspect:KgSuspect)
SET suspect = row[2], suspect.head_node = elementId(head), suspect.tail_node = elementId(tail)
