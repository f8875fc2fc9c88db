// Keeps the suspects with these $numbers, which the $batch has settled, among what it removed.
UNWIND $numbers AS number
MATCH (suspect:KgSuspect) WHERE id(suspect) = number
REMOVE suspect:KgSuspect
SET suspect:KgRemoval, suspect.batch = $batch
