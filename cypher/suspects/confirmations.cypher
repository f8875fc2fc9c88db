// The `properties` of each record that a reviewer kept a fact, with the `number` that addresses it.
MATCH (confirmation:KgConfirmation)
RETURN id(confirmation) AS number, properties(confirmation) AS properties
