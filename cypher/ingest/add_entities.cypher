// Creates a node labelled <name> for each of the $entities, given as [id, name, kind].
UNWIND $entities AS entity
CREATE (:<name> {id: entity[0], name: entity[1], kind: entity[2]})
