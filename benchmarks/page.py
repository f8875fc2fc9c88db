"""How long the review page takes to open, and to show a decision, in headless Chromium.

python benchmarks/page.py [CANDIDATES...]    # default: 100000
"""

import json
import shutil
import signal
import subprocess
import sys
from itertools import pairwise
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
from harness import record
from jobs import PROGRAM, fresh_workspace
from playwright.sync_api import Page, sync_playwright

from kgstore.facts import COLUMNS, Facts
from kgstore.records import Candidate, Evidence, Run, Step
from kgstore.service.session import Session

DECISIONS = 20
# Milliseconds from a key until the next frame shows the decision, and until it is stored.
PRESS = """async ([key, place]) => {
    const start = performance.now(), mark = document.querySelectorAll(".mark")[place];
    const until = async (done) => {
        do await new Promise(requestAnimationFrame); while (!done());
        return performance.now() - start;
    };
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const shown = await until(() => mark.textContent);
    return [shown, await until(() => mark.textContent.endsWith("ed"))];
}"""


def fill(workspace: Session, count: int) -> None:
    """A chain of facts, and candidates that each skip along it."""
    names = [f"entity {number}" for number in range(count // 4 + 6)]
    chain = [(here, "next", there) for here, there in pairwise(names)]
    workspace.store.ingest(Facts(pd.DataFrame(chain, columns=COLUMNS)))
    edges = []
    for number, chance in enumerate(np.linspace(0.99, 0.05, count).tolist()):
        start, skip = divmod(number, 4)
        walk = Evidence("path", 2 * (Step("next"),), tuple(names[start : start + 3]), 90, 0.9)
        edge = names[start], f"ahead_{skip}", names[start + skip + 2], chance, chance
        edges.append(Candidate(*edge, 3 * (30 * "why ",), 3 * (walk,), model_confidence=chance))
    workspace.store.write_run(Run("run", "complete", None, "2026-01-01", "", "", 0), edges)


def timed(page: Page, url: str) -> dict[str, float]:
    start = perf_counter()
    page.goto(url)
    page.locator(".current .why").wait_for()
    opened = perf_counter() - start
    shown, stored = zip(
        *(page.evaluate(PRESS, ["ar"[n % 2], n]) for n in range(DECISIONS)), strict=True
    )
    figures = {"open": opened, "shown": median(shown) / 1000, "slowest_shown": max(shown) / 1000}
    figures["stored"] = median(stored) / 1000
    start = perf_counter()
    page.keyboard.press("u")
    page.get_by_text("Undone:").wait_for()
    figures["undo"], start = perf_counter() - start, perf_counter()
    page.fill("#search", "entity 77")
    return figures | {"search": perf_counter() - start}


def measure(count: int) -> dict[str, float]:
    with fresh_workspace() as workspace, sync_playwright() as playwright:
        fill(workspace, count)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command, start = [PROGRAM, "review", "--json", "--home", workspace.home], perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = json.loads("".join(server.stdout.readline() for _ in range(4)))["url"]
                figures = {"link": perf_counter() - start} | timed(page, url)
            finally:
                server.send_signal(signal.SIGINT)
    return {name: round(seconds, 3) for name, seconds in figures.items()}


if __name__ == "__main__":
    for size in sys.argv[1:] or ["100000"]:
        record("page", {size: measure(int(size))})
