// Records the $relations, given as [id, relationship type, name or null, undirected or null], in
// place of any earlier record of them. MERGE would scan every record for each one.
CALL () { MATCH (old:KgRelation) WHERE old.id IN $ids DETACH DELETE old }
UNWIND $relations AS row
CREATE (:KgRelation {id: row[0], type: row[1], name: coalesce(row[2], row[0]), undirected: row[3]})
