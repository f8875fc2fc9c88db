// Stores the $rules in place of those that are about only these $relations, where null means all.
CALL () {
  MATCH (old:KgRule)
  WHERE $relations IS NULL OR all(relation IN old.body + old.head WHERE relation IN $relations)
  DETACH DELETE old
}
UNWIND $rules AS properties
CREATE (rule:KgRule)
SET rule = properties
