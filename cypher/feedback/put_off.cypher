// Records whether the candidates' confidences are still $uncorrected by the latest reviews.
MATCH (marker:KgStore)
SET marker.uncorrected = $uncorrected
