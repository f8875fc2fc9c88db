// Removes the marker from a user's own database, once nothing else of kgstore's is left in it.
MATCH (marker:KgStore)
WHERE NOT EXISTS { (:KgRelation|KgRule|KgRun|KgRejection|KgReview|KgSuspect|KgConfirmation|KgBatch) }
DELETE marker
