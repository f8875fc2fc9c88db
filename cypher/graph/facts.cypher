// For each `type`, the node numbers of its `heads` and `tails`. The caller drops edges whose ends
// are not entities, which is cheaper than checking labels here.
MATCH (head)-[fact:!KG_CANDIDATE]->(tail)
RETURN type(fact) AS type, collect(id(head)) AS heads, collect(id(tail)) AS tails
