// Creates $facts of type <name>, given as [head, tail, properties].
UNWIND $facts AS row
MATCH (head:Entity {id: row[0]})
MATCH (tail:Entity {id: row[1]})
CREATE (head)-[fact:<name>]->(tail)
SET fact = row[2]
