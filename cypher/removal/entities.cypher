// The `id` of each entity that has been set aside.
MATCH (n:KgRemovedEntity)
RETURN n.id AS id
