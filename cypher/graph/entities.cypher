// Every ingested entity, as columns: a few long lists cross the wire far faster than many rows.
// A number is good only within this transaction. collect() drops nulls, hence the empty texts.
// By kind, or for every Entity, $names has the property that the user has chosen as the name, and
// $ignored those from which no name may have been taken.
MATCH (n:Entity)
WITH n, coalesce(n.kind, '') AS kind
WITH n, kind, coalesce($names[kind], $names.Entity, ['name'])[0] AS naming,
     coalesce($ignored[kind], []) + coalesce($ignored.Entity, []) AS unread
WITH n, kind, coalesce(toStringOrNull(n[naming]), n.name, '') AS name, unread
RETURN collect(id(n)) AS numbers, collect(coalesce(toStringOrNull(n.id), '')) AS ids,
       collect(CASE WHEN any(key IN unread WHERE n[key] = name) THEN '' ELSE name END) AS names,
       collect(kind) AS kinds
