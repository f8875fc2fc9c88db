// The content set of a path: its `size`, in distinct (head, tail) pairs, and `$top` of the `pairs`.
// The size is null if a step would have to cross more than `$most` edges.
//
//   :param {path: [{relation: 'born_in', inverse: false}, {relation: 'capital', inverse: true}], top: 10, most: 100000000}
//
// Each step is a MATCH of its own on the distinct entities reached so far, so a path may go back
// over the edge that it came by. Heads that have reached the same entities, such as one hub, go on
// from there as a group. After the last step, a group keeps only as many tails as could be listed.
MATCH (head:Entity)
WITH collect({heads: [head], reached: [head]}) AS alone
WITH reduce(groups = alone, place IN range(1, size($path)) | CASE
  WHEN $most >= reduce(edges = 0, group IN groups |
    reduce(more = edges, here IN group.reached | more + COUNT { (here)-[:!KG_CANDIDATE]-() }))
  THEN COLLECT {
    WITH COLLECT {
      UNWIND groups AS group
      WITH group, COLLECT {
        UNWIND group.reached AS here
        MATCH (here)-[fact:!KG_CANDIDATE]-(there:Entity)
        WHERE type(fact) = $path[place - 1].relation
          AND here = CASE WHEN $path[place - 1].inverse THEN endNode(fact) ELSE startNode(fact) END
        RETURN DISTINCT there ORDER BY there
      } AS ends
      WHERE size(ends) > 0
      WITH group, size(ends) AS width,
           CASE WHEN place < size($path) THEN ends ELSE [end IN ends[..$top] | end] END AS reached
      RETURN [[width, reached], group.heads] ORDER BY width, reached
    } AS sorted
    // Nothing may aggregate inside reduce(), so equal groups are merged as runs of that list.
    WITH sorted, [i IN range(0, size(sorted))
                  WHERE i IN [0, size(sorted)] OR sorted[i][0] <> sorted[i - 1][0]] AS cuts
    UNWIND range(1, size(cuts) - 1) AS cut
    WITH sorted[cuts[cut - 1]..cuts[cut]] AS run
    RETURN {
      width: run[0][0][0], reached: run[0][0][1],
      heads: COLLECT { UNWIND run AS part UNWIND part[1] AS head RETURN head }
    }
  }
END) AS found
RETURN reduce(size = 0, group IN found | size + size(group.heads) * group.width) AS size, COLLECT {
  UNWIND found AS group
  UNWIND group.heads AS head
  UNWIND group.reached AS tail
  RETURN [head.id, tail.id] LIMIT $top
} AS pairs
