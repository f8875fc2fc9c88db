// Deletes the suspects and confirmations with these $numbers.
UNWIND $numbers AS number
MATCH (record:KgSuspect|KgConfirmation) WHERE id(record) = number
DETACH DELETE record
