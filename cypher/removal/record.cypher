// Keeps a copy of each of the $groups of facts, given as [number of one of them, record]. The
// properties are copied inside Neo4j, as `fact.NAME`, so that every type of value comes back whole.
UNWIND $groups AS row
MATCH ()-[fact]->() WHERE id(fact) = row[0]
CREATE (removal:KgRemoval)
SET removal = row[1]
FOREACH (key IN keys(fact) | SET removal['fact.' + key] = fact[key])
