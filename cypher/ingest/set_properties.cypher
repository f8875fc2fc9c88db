// Gives the $entities, as [address, properties], those properties. A node that is not labelled
// <name> is the user's own, and is left as it is.
UNWIND $entities AS entity
MATCH (n:Entity {id: entity[0]})
WHERE n:<name>
SET n += entity[1]
