// Makes other writers wait until this transaction ends, and counts the write.
MATCH (marker:KgStore)
WITH marker ORDER BY elementId(marker)
SET marker.revision = marker.revision + 1
