// Deletes every batch, and the copies of what they removed. No fact or rejection is touched.
MATCH (record:KgBatch|KgRemoval|KgRemovedEntity)
DETACH DELETE record
