// The `label` and `properties` of each constraint that makes nodes unique, the simplest first.
SHOW CONSTRAINTS YIELD name, type, entityType, labelsOrTypes, properties
WHERE entityType = 'NODE' AND (type CONTAINS 'UNIQUENESS' OR type = 'NODE_KEY')
RETURN labelsOrTypes[0] AS label, properties
