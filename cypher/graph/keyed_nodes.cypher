// Each node labelled <name>: its `number`, the values of its $key properties as text, the first
// of the $names properties that it has, and whether it is `chosen` by one of the $labels.
MATCH (n:<name>)
RETURN collect([
  id(n),
  [property IN $key | toStringOrNull(n[property])],
  head([name IN [property IN $names | toStringOrNull(n[property])] WHERE name <> '']),
  $labels = [] OR any(label IN labels(n) WHERE label IN $labels)
]) AS nodes
