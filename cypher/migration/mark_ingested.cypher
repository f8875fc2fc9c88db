// Format 1 did not mark what came from files. In an ingested graph, that is every bare fact.
MATCH (:Entity)-[fact:!KG_CANDIDATE]->(:Entity)
WHERE keys(fact) = []
CALL (fact) { SET fact.kg_ingested = true } IN TRANSACTIONS OF 50000 ROWS
