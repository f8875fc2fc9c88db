// Records whether each of the $relations, given as [id, relationship type, true or false], is
// undirected. Unless the graph is $owned, a record that then says nothing is deleted.
UNWIND $relations AS row
MERGE (relation:KgRelation {id: row[0]})
  ON CREATE SET relation.type = row[1], relation.name = row[0]
SET relation.undirected = CASE WHEN row[2] THEN true END
WITH relation WHERE NOT $owned AND relation.undirected IS NULL AND relation.name = relation.id
DELETE relation
