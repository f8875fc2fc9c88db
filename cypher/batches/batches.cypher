// Every `batch` that can be undone, newest first.
MATCH (batch:KgBatch)
WITH batch ORDER BY batch.position DESC
RETURN properties(batch) AS batch
