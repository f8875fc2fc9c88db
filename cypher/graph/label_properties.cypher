// The name of each `property` that the first nodes labelled <name> have.
MATCH (n:<name>)
WITH n LIMIT 1000
UNWIND keys(n) AS property
RETURN DISTINCT property
