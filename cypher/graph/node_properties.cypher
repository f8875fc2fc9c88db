// The properties of the nodes with these $numbers, as `pairs` of name and value. Left out are the
// $unread, and those that are $ignored for one of a node's labels or its kind. A text is cut after
// $text characters, and a list after $items.
UNWIND $numbers AS number
MATCH (n) WHERE id(n) = number
WITH number, n, reduce(
  names = $unread, label IN labels(n) + coalesce(toStringOrNull(n.kind), '') |
  names + coalesce($ignored[label], [])
) AS unread
RETURN number, [key IN keys(n) WHERE NOT key IN unread | [key, CASE
  WHEN n[key] IS :: STRING THEN left(n[key], $text)
  WHEN n[key] IS :: LIST<ANY> THEN n[key][..$items]
  ELSE n[key] END]] AS pairs
