// The `values` that the first nodes labelled <name> have for each `property` among $properties,
// and how many such `nodes` there are.
CALL () { MATCH (n:<name>) WITH n LIMIT 1000 RETURN collect(n) AS sample }
UNWIND $properties AS property
RETURN property, size(sample) AS nodes,
       [n IN sample WHERE n[property] IS :: STRING NOT NULL | left(n[property], 200)] AS values
