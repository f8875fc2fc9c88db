// How well each text or integer `property` tells apart a $sample of the `nodes` labelled <name>:
// the `share` of them whose value no other has, and the value's mean `length`.
CALL () { MATCH (n:<name>) RETURN count(n) AS nodes }
CALL () {
  MATCH (n:<name>)
  WITH n LIMIT $sample
  UNWIND keys(n) AS property
  WITH property, n[property] AS value
  WHERE value IS :: STRING OR value IS :: INTEGER
  WITH property, toString(value) AS text, value IS :: STRING AS textual, count(*) AS holders
  RETURN property, count(CASE WHEN holders = 1 THEN 1 END) AS alone, max(textual) AS textual,
         avg(size(text)) AS length
}
RETURN nodes, property, textual, length,
       toFloat(alone) / CASE WHEN nodes < $sample THEN nodes ELSE $sample END AS share
