// Leaves only these facts in the $records, given as [number, heads, tails], and deletes empty ones.
UNWIND $records AS row
MATCH (removal:KgRemoval) WHERE id(removal) = row[0]
SET removal.heads = row[1], removal.tails = row[2]
WITH removal WHERE removal.heads = []
DETACH DELETE removal
