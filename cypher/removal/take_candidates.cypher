// Deletes the $batch's copies of `candidates`, and returns them.
MATCH (removal:KgRemoval {batch: $batch})
WITH removal, removal.candidates AS candidates WHERE candidates IS NOT NULL
DETACH DELETE removal
RETURN candidates
