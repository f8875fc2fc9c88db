// Makes the accepted facts with these $numbers permanent. A file now states them too, so undoing
// the review must not take them away.
UNWIND $numbers AS number
MATCH ()-[fact]->() WHERE id(fact) = number
REMOVE fact.kg_undo
