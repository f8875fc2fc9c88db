// Every `run`, newest first.
MATCH (run:KgRun)
WITH run ORDER BY run.position DESC
RETURN properties(run) AS run
