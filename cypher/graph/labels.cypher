// Every `label` in use.
CALL db.labels() YIELD label
RETURN label
