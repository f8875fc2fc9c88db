// The `id` that Neo4j gave this database when it was created.
CALL db.info() YIELD id
RETURN id
