// Deletes the batches that have nothing left to take back. With the last one go the entities that
// were kept for them.
CALL () {
  MATCH (batch:KgBatch)
  WHERE batch.accepted <= 0 AND batch.rejected <= 0 AND batch.added <= 0 AND batch.removed <= 0
  DETACH DELETE batch
}
MATCH (entity:KgRemovedEntity)
WHERE NOT EXISTS { (:KgBatch) }
DETACH DELETE entity
