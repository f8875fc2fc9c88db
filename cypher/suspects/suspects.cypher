// Every suspect's `properties`, the worst first, with the `number` that addresses it.
MATCH (suspect:KgSuspect)
WITH suspect ORDER BY suspect.doubt DESC, suspect.rank
RETURN id(suspect) AS number, properties(suspect) AS properties
