// Makes suspects again of those that the $batch settled.
MATCH (suspect:KgRemoval {batch: $batch}) WHERE suspect.doubt IS NOT NULL
REMOVE suspect:KgRemoval, suspect.batch
SET suspect:KgSuspect
