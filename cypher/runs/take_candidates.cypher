// Deletes the candidates with these $numbers, and returns each one's `properties`.
UNWIND $numbers AS number
MATCH ()-[candidate:KG_CANDIDATE]->() WHERE id(candidate) = number
WITH number, candidate, properties(candidate) AS properties
DELETE candidate
RETURN number, properties
