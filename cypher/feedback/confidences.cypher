// What each candidate's confidence rests on: for the run that it shows, and for the `earlier` ones.
MATCH ()-[c:KG_CANDIDATE]->()
RETURN id(c) AS number, c {.relation, .confidence, .model_confidence, .assumed_missing} AS shown,
       coalesce(c.earlier, []) AS earlier
