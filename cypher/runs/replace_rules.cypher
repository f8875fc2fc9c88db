// Replaces the stored rules with $rules.
CALL () { MATCH (old:KgRule) DETACH DELETE old }
UNWIND $rules AS properties
CREATE (rule:KgRule)
SET rule = properties
