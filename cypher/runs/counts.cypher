// How many of each kind of record kgstore holds. Candidates count as candidates.cypher lists them.
RETURN COUNT {
         MATCH (head)-[candidate:KG_CANDIDATE]->(tail)
         WITH DISTINCT head, coalesce($escaped[candidate.relation], candidate.relation) AS type, tail
         WHERE NOT EXISTS { (head)-[fact]->(tail) WHERE type(fact) = type AND NOT fact:KG_CANDIDATE }
           AND NOT (type IN $undirected AND EXISTS { (tail)-[fact]->(head) WHERE type(fact) = type })
         RETURN head
       } AS candidates,
       COUNT { (:KgRun) } AS runs, COUNT { (:KgRule) } AS rules,
       COUNT { (:KgRejection) } AS rejections, COUNT { (:KgSuspect) } AS suspects
