// Records the $run. `position` orders runs that share a time.
MERGE (run:KgRun {id: $run.id})
SET run = $run, run.position = $position
