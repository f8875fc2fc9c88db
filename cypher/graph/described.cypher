// The `numbers` of the ingested entities that have any property but the $unread.
MATCH (n:Entity)
WHERE any(key IN keys(n) WHERE NOT key IN $unread)
RETURN collect(id(n)) AS numbers
