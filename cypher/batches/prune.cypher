// Deletes the batches that have nothing left to take back, and the suspects that they settled. With
// the last one go the entities that were kept for them.
CALL () {
  MATCH (batch:KgBatch)
  WHERE batch.accepted <= 0 AND batch.rejected <= 0 AND batch.added <= 0 AND batch.removed <= 0
    AND coalesce(batch.kept, 0) <= 0
  DETACH DELETE batch
}
CALL () {
  MATCH (suspect:KgRemoval)
  WHERE suspect.doubt IS NOT NULL AND NOT EXISTS { (:KgBatch {id: suspect.batch}) }
  DETACH DELETE suspect
}
MATCH (entity:KgRemovedEntity)
WHERE NOT EXISTS { (:KgBatch) }
DETACH DELETE entity
