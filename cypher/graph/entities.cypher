// Every ingested entity, as columns: a few long lists cross the wire far faster than many rows.
// A number is good only within this transaction. collect() drops nulls, hence the empty texts.
// $names has the property that the user has chosen as the name of a kind, or of every Entity.
MATCH (n:Entity)
WITH n, coalesce($names[coalesce(n.kind, '')], $names.Entity, ['name'])[0] AS naming
RETURN collect(id(n)) AS numbers, collect(coalesce(toStringOrNull(n.id), '')) AS ids,
       collect(coalesce(toStringOrNull(n[naming]), n.name, '')) AS names,
       collect(coalesce(n.kind, '')) AS kinds
