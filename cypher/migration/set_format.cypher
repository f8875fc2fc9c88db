// Records that everything here is now in this $format.
MATCH (marker:KgStore)
SET marker.format = $format
