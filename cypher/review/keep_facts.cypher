// Makes the facts with these $numbers permanent. Something else now states them too, so undoing
// the batch that added them must not take them away.
UNWIND $numbers AS number
MATCH ()-[fact]->() WHERE id(fact) = number
REMOVE fact.kg_undo, fact.kg_batch, fact.kg_overruled
