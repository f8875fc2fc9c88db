// Keeps a copy of the $candidates, as JSON, that the $batch deleted.
CREATE (:KgRemoval {batch: $batch, candidates: $candidates})
