// Records the $batch unless it is there, and adds the $changes to its counts.
MERGE (batch:KgBatch {id: $batch.id})
ON CREATE SET batch = $batch, batch.position = $position
FOREACH (kind IN keys($changes) | SET batch[kind] = batch[kind] + $changes[kind])
