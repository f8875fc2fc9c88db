// Deletes the reviews with these $numbers.
UNWIND $numbers AS number
MATCH (review:KgReview) WHERE id(review) = number
DETACH DELETE review
