// What the $batch removed. Each record's facts run from `heads[i]` to `tails[i]`.
MATCH (removal:KgRemoval {batch: $batch})
RETURN id(removal) AS number, removal.relation AS relation, removal.type AS type,
       removal.heads AS heads, removal.tails AS tails, removal.keys AS keys
