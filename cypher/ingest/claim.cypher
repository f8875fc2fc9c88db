// Records that the :Entity nodes here are kgstore's, and not a label of the user's own.
MATCH (marker:KgStore)
SET marker.ingested = true
