// Every rejection, with the `number` that addresses it within this transaction.
MATCH (r:KgRejection)
RETURN id(r) AS number, r.head AS head, r.relation AS relation, r.tail AS tail, r.keys AS keys,
       r.confidence AS confidence, r.batch AS batch, r.undo AS undo
ORDER BY r.head, r.relation, r.tail
