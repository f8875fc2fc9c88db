// Deletes the rejections with these $numbers.
UNWIND $numbers AS number
MATCH (rejection:KgRejection) WHERE id(rejection) = number
DETACH DELETE rejection
