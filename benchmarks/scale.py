"""`complete` on a generated graph: each stage's time, the peak memory, and what it finds.

python benchmarks/scale.py 300000 3000000
"""

import sys

from harness import record
from jobs import fresh_workspace, run
from synthetic import PLANTED, generate, write


def measure(facts: int) -> dict[str, object]:
    with fresh_workspace() as workspace:
        graph, missing = generate(facts)
        shape = {"entities": graph.entity_count, "largest_degree": int(graph.degrees.max())}
        file = write(graph, workspace.home / "facts.tsv")
        done, cost = run(workspace, "complete", file)
        rules = {(*map(str, rule.body), rule.head) for rule in workspace.store.rules()}
    planted = {(f"member_{k}", f"part_{k}", f"within_{k}") for k in range(PLANTED)}
    edges = graph.encode((edge["head"], edge["relation"], edge["tail"]) for edge in done["edges"])
    found = {"planted_rules_found": len(planted & rules), "written": len(edges)}
    stages = {stage: round(seconds, 1) for stage, seconds in done["stages"].items()}
    return shape | cost | found | {"right": int(missing.contains(edges).sum()), "stages": stages}


if __name__ == "__main__":
    for size in sys.argv[1:]:
        record("scale", {size: measure(int(size))})
