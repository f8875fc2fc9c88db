// Deletes the accepted facts with these $numbers.
UNWIND $numbers AS number
MATCH ()-[fact]->() WHERE id(fact) = number AND fact.kg_undo IS NOT NULL
DELETE fact
