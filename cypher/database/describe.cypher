// What tells an ingested graph from a user's own: how many `nodes` are not kgstore's records, how
// many are :Entity, and what the :KgStore marker says. Counts come from Neo4j's statistics.
// Every transaction starts with this, and its plan does not depend on the graph's size.
CYPHER replan=skip
CALL () { MATCH (n) RETURN count(n) AS total }
CALL () { MATCH (n:Entity) RETURN count(n) AS entities }
CALL () {
  MATCH (n:KgRelation) RETURN count(n) AS own
  UNION ALL MATCH (n:KgRule) RETURN count(n) AS own
  UNION ALL MATCH (n:KgRun) RETURN count(n) AS own
  UNION ALL MATCH (n:KgRejection) RETURN count(n) AS own
  UNION ALL MATCH (n:KgReview) RETURN count(n) AS own
  UNION ALL MATCH (n:KgSuspect) RETURN count(n) AS own
  UNION ALL MATCH (n:KgConfirmation) RETURN count(n) AS own
  UNION ALL MATCH (n:KgBatch) RETURN count(n) AS own
  UNION ALL MATCH (n:KgRemoval) RETURN count(n) AS own
  UNION ALL MATCH (n:KgRemovedEntity) RETURN count(n) AS own
}
WITH total - sum(own) AS others, total, entities
OPTIONAL MATCH (marker:KgStore)
WITH others, entities, count(marker) AS markers, max(marker.format) AS format,
     count(marker.ingested) > 0 AS ingested, sum(marker.revision) AS revision,
     count(marker.uncorrected) > 0 AS uncorrected
RETURN others - markers AS nodes, entities, format, ingested, revision, uncorrected
