// Rules
// Where a rule's path joins two entities, its relation tends to as well. ^ marks a backward step.
MATCH (rule:KgRule)
RETURN rule.name AS rule, rule.confidence AS confidence, rule.support AS support,
       rule.jaccard AS jaccard
ORDER BY confidence DESC, support DESC
LIMIT 200
