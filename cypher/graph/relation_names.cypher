// The `id` and display `name` of each recorded relation.
MATCH (relation:KgRelation)
RETURN relation.id AS id, relation.name AS name
