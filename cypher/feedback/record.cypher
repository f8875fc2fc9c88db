// Records the $reviews that a $batch made. `position` orders two reviews of one edge.
UNWIND $reviews AS properties
CREATE (review:KgReview)
SET review = properties, review.batch = $batch, review.position = $position
