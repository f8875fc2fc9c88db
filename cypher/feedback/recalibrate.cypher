// Updates the $candidates, given as [number, confidence, earlier].
UNWIND $candidates AS row
MATCH ()-[candidate:KG_CANDIDATE]->() WHERE id(candidate) = row[0]
SET candidate.confidence = row[1], candidate.earlier = row[2]
