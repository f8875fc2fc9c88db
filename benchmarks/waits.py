"""What users wait for: every command, `Project` method and route, with its peak memory.

python benchmarks/waits.py demo fb15k-237 --baseline VENV

VENV is an environment with another version of kgstore. The two take turns at each job, each in a
workspace of its own. A job that a version lacks has no figure for it. Memory leaves out Neo4j's.
Run it twice, since the first run also compiles code.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import httpx
import numpy as np
from gapped import whole_graph
from harness import PeakMemory, record
from synthetic import write

from kgstore.records import Triple

HIDDEN, LATER = 0.1, 0.01  # of the facts: the gaps, and those that arrive after the first run
REQUESTS = 100
USAGE_ERROR = 2

Figures = dict[str, float]


@dataclass(frozen=True)
class Case:
    folder: Path  # with its files
    gaps: list[Triple]
    fact: Triple

    @classmethod
    def of(cls, name: str, queries: int, folder: Path) -> "Case":
        whole = whole_graph(name)
        facts = np.random.default_rng(0).permutation(whole.triples)
        gaps, later, shown = np.split(facts, (len(facts) * np.cumsum([HIDDEN, LATER])).astype(int))
        gaps = gaps[np.isin(gaps[:, ::2], shown[:, ::2]).all(1) & np.isin(gaps[:, 1], shown[:, 1])]
        for file, own in (("facts", shown), ("later", later), ("gaps", gaps)):
            write(whole.with_triples(own), folder / f"{file}.tsv")
        asked = (f"{h}\t{r}\t?\n" for h, r, _ in whole.decode(gaps[:queries]))
        (folder / "queries.tsv").write_text("".join(asked), encoding="utf-8")
        return cls(folder, whole.decode(gaps), whole.decode(shown[:1])[0])

    def commands(self) -> dict[str, list[object]]:
        (head, relation, tail), file = self.gaps[0], self.folder.joinpath
        return {
            "db start": ["db", "start"],
            "help": ["--help"],
            "ingest": ["ingest", file("facts.tsv")],
            "stats": ["stats"],
            "query": ["query", "MATCH (n) RETURN count(n)"],
            "content": ["content", relation, f"^{relation}"],
            "paths": ["paths", head, tail],
            "rules": ["rules"],
            "complete": ["complete"],
            "predict": ["predict", "--head", head, "--relation", relation],
            "predict --top 1000": ["predict", "--top", 1000],
            "predict --queries": ["predict", "--queries", file("queries.tsv"), "--top", 100],
            "explain": ["explain", head, relation, tail],
            "score": ["score", file("gaps.tsv")],
            "evaluate": ["evaluate", "--test", file("gaps.tsv")],
            "compose": ["compose", relation, f"^{relation}", "--name", "composed"],
            "train --model rpe": ["train", "--model", "rpe", "--epochs", 1],
            "synonyms": ["synonyms", relation, "--use", "rpe"],
            "export facts": ["export", "facts", "facts.parquet"],
            "export candidates": ["export", "candidates", "candidates.csv"],
            "report": ["report"],
        }

    def changes(self) -> dict[str, list[object]]:
        """The commands that come last, as they change the graph or the model."""
        return {
            "complete --update": ["complete", self.folder / "later.tsv", "--update"],
            "complete again": ["complete", self.folder / "later.tsv"],
            "accept": ["accept", "--min-confidence", 0.9],
            "reject": ["reject", "--below", 0.9],
            "undo": ["undo"],
            "check": ["check", "--write"],
            "keep": ["keep", *self.fact],
            "replace": ["replace", *self.fact, "--with", *self.gaps[1]],
            "remove": ["remove", *self.gaps[1]],
            "clear": ["clear"],
            "train --time-limit 12": ["train", "--time-limit", 12],
        }


@dataclass(frozen=True)
class Install:
    programs: Path
    folder: Path  # in which it runs

    def command(self, case: Case, arguments: list[object]) -> Figures | None:
        output, start = self.folder / "output.json", perf_counter()
        with output.open("w") as file, PeakMemory(itself=False) as memory:
            done = subprocess.run(self._line(*arguments), cwd=self.folder, stdout=file, check=False)
        if done.returncode == USAGE_ERROR:
            return None
        done.check_returncode()
        figures = {"seconds": round(perf_counter() - start, 2), "gigabytes": memory.gigabytes}
        if arguments[0] == "complete":
            edges = json.loads(output.read_text())["edges"]
            listed = {(own["head"], own["relation"], own["tail"]) for own in edges}
            figures |= {"edges": len(listed), "right": len(listed.intersection(case.gaps))}
        return figures

    def methods(self, case: Case) -> dict[str, Figures]:
        script = Path(__file__).with_name("waits_in_python.py")
        line = [self.programs / "python", script, case.folder, *case.gaps[0]]
        with PeakMemory(itself=False) as memory:
            seconds = json.loads(subprocess.check_output(line, cwd=self.folder))
        found = {f"Project.{name}": {"seconds": own} for name, own in seconds.items()}
        return found | {"Project": {"gigabytes": memory.gigabytes}}

    def routes(self, case: Case) -> dict[str, Figures]:
        edges = [
            dict(zip(("head", "relation", "tail"), e, strict=True)) for e in case.gaps[:REQUESTS]
        ]
        asked = {
            "health": REQUESTS * [{}],
            "predict": [{"head": e["head"], "relation": e["relation"]} for e in edges],
            "explain": edges,
            "compose": [{"step": [e["relation"], f"^{e['relation']}"]} for e in edges[:3]],
            "candidates": REQUESTS * [{}],
        }
        found = {}
        with self._serving() as client, PeakMemory(itself=False) as memory:
            for route, requests in asked.items():
                replies = [client.get(f"/{route}", params=own) for own in requests]
                times = [1000 * own.raise_for_status().elapsed.total_seconds() for own in replies]
                median, slow = np.quantile(times, [0.5, 0.95]).round(1).tolist()
                found[f"GET /{route}"] = {"median_ms": median, "p95_ms": slow}
            if (reply := client.post("/score", json=edges)).is_success:
                found["POST /score"] = {"seconds": round(reply.elapsed.total_seconds(), 2)}
        return found | {"serve": {"gigabytes": memory.gigabytes}}

    @contextmanager
    def _serving(self) -> Iterator[httpx.Client]:
        line = self._line("serve", "--port", 0)
        with subprocess.Popen(line, cwd=self.folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
                with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                    yield client
            finally:
                server.terminate()

    def _line(self, *arguments: object) -> list[str]:
        return [*map(str, (self.programs / "kgstore", "--json", *arguments))]


def measure(case: Case, installs: dict[str, Install], skip: str) -> Iterator[dict[str, dict]]:
    """Each job's figures by version, as they arrive."""

    def commands(jobs: dict[str, list[object]]) -> Iterator[dict[str, dict]]:
        for job in (job for job in jobs if not re.fullmatch(skip, job)):
            yield {job: {name: own.command(case, jobs[job]) for name, own in installs.items()}}

    yield from commands(case.commands())
    for interface in (Install.methods, Install.routes):
        found = {name: interface(own, case) for name, own in installs.items()}
        yield {job: {name: own.get(job) for name, own in found.items()} for job in found["now"]}
    yield from commands(case.changes())


@click.command(help=__doc__)
@click.argument("graphs", nargs=-1, required=True)
@click.option("--baseline", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--queries", default=10_310, show_default=True, help="At most, in the file.")
@click.option("--skip", default="", help="A pattern of the commands to leave out.")
def main(graphs: tuple[str, ...], baseline: Path | None, queries: int, skip: str) -> None:
    programs = {"now": Path(sys.executable).parent}
    programs |= {"baseline": baseline / "bin"} if baseline else {}
    for setting in ("NEO4J_URI", "KGSTORE_HOME"):
        os.environ.pop(setting, None)
    for graph in graphs:
        with TemporaryDirectory() as folder:
            case = Case.of(graph, queries, Path(folder))
            installs = {name: Install(own, case.folder / name) for name, own in programs.items()}
            for install in installs.values():
                install.folder.mkdir()
            table: dict[str, object] = {"queries": min(queries, len(case.gaps))}
            try:
                for found in measure(case, installs, skip):
                    record("waits", {graph: (table := table | found)})
            finally:
                for install in installs.values():
                    install.command(case, ["db", "stop"])


if __name__ == "__main__":
    main()
