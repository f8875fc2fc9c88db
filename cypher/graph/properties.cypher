// How well each text or integer `property` tells apart a $sample of the `nodes` labelled <name>:
// the `share` of them whose value no other has, the value's mean `length`, and some `examples`.
// The $secret properties are not read.
CALL () { MATCH (n:<name>) RETURN count(n) AS nodes }
CALL () {
  MATCH (n:<name>)
  WITH n LIMIT $sample
  UNWIND [key IN keys(n) WHERE NOT key IN $secret] AS property
  WITH property, n[property] AS value
  WHERE value IS :: STRING OR value IS :: INTEGER
  WITH property, toString(value) AS text, value IS :: STRING AS textual, count(*) AS uses
  RETURN property, count(CASE WHEN uses = 1 THEN 1 END) AS alone, max(textual) AS textual,
         avg(size(text)) AS length, collect(left(text, 200))[..100] AS examples
}
RETURN nodes, property, textual, length, examples,
       toFloat(alone) / CASE WHEN nodes < $sample THEN nodes ELSE $sample END AS share
