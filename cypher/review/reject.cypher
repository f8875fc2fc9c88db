// Records the $rejections. They are nodes, so that no traversal meets an edge known to be wrong.
UNWIND $rejections AS properties
CREATE (rejection:KgRejection)
SET rejection = properties
