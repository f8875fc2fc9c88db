// Deletes the $run and its candidates, or, when $run is null, every run, candidate and rule.
// Rejections go only if $rejections is true. No fact is touched.
CALL () { MATCH ()-[c:KG_CANDIDATE]->() WHERE $run IS NULL OR c.run = $run DELETE c }
CALL () { MATCH (run:KgRun) WHERE $run IS NULL OR run.id = $run DETACH DELETE run }
CALL () { MATCH (rule:KgRule) WHERE $run IS NULL DETACH DELETE rule }
CALL () {
  MATCH (rejection:KgRejection) WHERE $rejections AND ($run IS NULL OR rejection.run = $run)
  DETACH DELETE rejection
}
