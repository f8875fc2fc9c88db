"""The seconds of `Project`'s methods, for `waits.py`. Any version of kgstore can run it.

python benchmarks/waits_in_python.py FOLDER HEAD RELATION TAIL

Methods that train, or change the graph, run the same code as their commands, and are left out.
"""

import json
import sys
from pathlib import Path
from time import perf_counter

from kgstore import Project

if __name__ == "__main__":
    folder, head, relation, tail = sys.argv[1:]
    project, seconds = Project(), {}
    calls = {
        "predict, first": lambda: project.predict(head=head, relation=relation),
        "predict": lambda: project.predict(tail=tail, relation=relation),
        "explain": lambda: project.explain(head, relation, tail),
        "score": lambda: project.score(Path(folder, "gaps.tsv")),
        "compose": lambda: project.compose(f"^{relation}", relation, name="in_python"),
        "query": lambda: project.query("MATCH (n) RETURN count(n)"),
    }
    for name in ("rules", "facts", "nodes", "candidates", "suspects", "batches"):
        calls[name] = getattr(project, name, None)
    for name, call in calls.items():
        if hasattr(project, name.partition(",")[0]):
            start = perf_counter()
            call()
            seconds[name] = round(perf_counter() - start, 3)
    print(json.dumps(seconds))
