// Deletes the facts or candidates with these $numbers.
UNWIND $numbers AS number
MATCH ()-[relationship]->() WHERE id(relationship) = number
DELETE relationship
