// Format 1 kept neither a run's length nor a model's own confidence, which reviews start from.
// Only a composed relation gives a confidence of 1.
MATCH ()-[candidate:KG_CANDIDATE]->()
SET candidate.model_confidence = CASE
  WHEN candidate.source IN ['complete', 'predict'] AND candidate.confidence < 1
  THEN candidate.confidence END
WITH candidate.run AS id, max(candidate.rank) AS edges
MATCH (run:KgRun {id: id})
SET run.edges = edges
