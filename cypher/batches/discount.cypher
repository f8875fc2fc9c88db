// Takes the $counts, given as [batch, kind, how many], off their batches.
UNWIND $counts AS row
MATCH (batch:KgBatch {id: row[0]})
SET batch[row[1]] = batch[row[1]] - row[2]
