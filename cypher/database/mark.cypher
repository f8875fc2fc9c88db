// Creates the marker that every writer locks, with the store's $format, unless there is one.
// No constraint guards it, which leaves a user's schema alone. Two first writers may each create
// one, and that is harmless: both commit before they lock, and they lock them all.
OPTIONAL MATCH (marker:KgStore)
WITH count(marker) AS markers
WHERE markers = 0
CREATE (:KgStore {format: $format, revision: 0})
