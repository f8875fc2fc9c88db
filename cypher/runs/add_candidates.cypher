// Creates the $candidates, given as [head, tail, properties].
UNWIND $candidates AS row
MATCH (head:Entity {id: row[0]})
MATCH (tail:Entity {id: row[1]})
CREATE (head)-[candidate:KG_CANDIDATE]->(tail)
SET candidate = row[2]
