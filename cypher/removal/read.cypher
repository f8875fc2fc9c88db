// The records with these $ids. Each one's facts run from `heads[i]` to `tails[i]`.
MATCH (removal:KgRemoval) WHERE removal.id IN $ids
RETURN id(removal) AS number, removal.relation AS relation,
       removal.heads AS heads, removal.tails AS tails, removal.keys AS keys
