// The `id` that Neo4j gave this database when it was created, and its `name`.
CALL db.info() YIELD id, name
RETURN id, name
