// The `id` of each record of what the $batch removed, and how many `facts` it holds.
MATCH (removal:KgRemoval {batch: $batch}) WHERE removal.heads IS NOT NULL
RETURN removal.id AS id, size(removal.heads) AS facts
