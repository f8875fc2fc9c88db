// Every `review`, oldest first, with the `number` that addresses it within this transaction.
MATCH (review:KgReview)
WITH review ORDER BY review.position, review.head, review.relation, review.tail
RETURN id(review) AS number, properties(review) AS review
