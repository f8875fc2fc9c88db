// Every ingested entity, as columns: a few long lists cross the wire far faster than many rows.
// A number is good only within this transaction. collect() drops nulls, hence the empty texts.
MATCH (n:Entity)
RETURN collect(id(n)) AS numbers, collect(coalesce(toStringOrNull(n.id), '')) AS ids,
       collect(coalesce(n.name, '')) AS names, collect(coalesce(n.kind, '')) AS kinds
