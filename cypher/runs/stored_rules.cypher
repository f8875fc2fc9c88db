// Every stored `rule`, in the order that they were written.
MATCH (rule:KgRule)
WITH rule ORDER BY rule.rank
RETURN properties(rule) AS rule
