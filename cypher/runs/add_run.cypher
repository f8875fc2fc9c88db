// Records the $run, which lists so many $edges. `position` orders runs that share a time.
MERGE (run:KgRun {id: $run.id})
SET run = $run, run.edges = $edges, run.position = $position
