// The `id` of each relation whose facts stand for their reverses too.
CYPHER replan=skip
MATCH (relation:KgRelation)
WHERE relation.undirected
RETURN relation.id AS id
