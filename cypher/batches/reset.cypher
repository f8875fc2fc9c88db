// Leaves the $batch with nothing to take back but this many $removed facts.
MATCH (batch:KgBatch {id: $batch})
SET batch += {accepted: 0, rejected: 0, added: 0, kept: 0, removed: $removed}
