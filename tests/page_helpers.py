"""A stored list, and a browser on its page."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from time import sleep

import uvicorn
from axe_playwright_python.sync_playwright import Axe
from store_helpers import candidate, facts, run

from kgstore.records import Evidence, NamedEdge, Step, Suspect
from kgstore.service.web import listen
from kgstore.store.selection import Scope

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--{{ 7 * 7 }}"
NAMES = {"ci": "Côte d’Ivoire", "ro": "Romania", "om": "Oman", "ne": "Niger", "ng": "Nigeria"}
NAMES |= {"x": MARKUP, "long": "Saint Vincent and the Grenadines"}
TOWNS = [f"town{n}" for n in range(60)]
FACTS = [
    *((town, "city_in", "long") for town in TOWNS),
    *((own, "on", "x") for own in NAMES if own != "x"),
]
PATH = Evidence("path", (Step("on"), Step("on", inverse=True)), ("ro", "x", "long"), 12, 0.75)
GAP = Evidence("partial", (Step("on"),), ("ng", "x"), missing=("om", "on", "x"))
METRICS = {
    "held_out": 200,
    "retrieved": 190,
    "listed": 100,
    "calibration_error": 0.031,
    "precision": [
        {"method": method, "top": top, "listed": top, "right": int(top * share)}
        for method, share in [("kgstore", 0.9), ("most popular", 0.2)]
        for top in (10, 100)
    ],
    "calibration": [{"confidence": 0.8, "precision": 0.77, "count": 100}],
    "verdict": f"It beats simpler methods. {MARKUP}",
    "summary": "This graph seems to lack 3.0% of its facts.",
}
BEST = [
    ("ro", "borders", "long", 0.97, {"why": (MARKUP,), "evidence": (PATH,)}),
    ("ng", "borders", "om", 0.95, {"why": ("Nearly.",), "evidence": (GAP,)}),
    ("ne", "borders", "ci", 0.9496, {}),
    ("x", MARKUP, "ro", 0.8, {}),
]
CANDIDATES = [
    candidate(*edge, model_confidence=edge[-1], **more)
    for *edge, more in [
        *BEST,
        *((town, "near", "long", 0.6 - n / 200, {}) for n, town in enumerate(TOWNS)),
    ]
]
WRONG, RIGHT = ("town0", "city_in", "long"), ("town0", "city_in", "om")


def store_list(store):
    properties = {town: {"size": "small", "mayor": f"mayor of {town}"} for town in TOWNS}
    properties["ro"] = {MARKUP: MARKUP, "code": "a" * 32}
    store.ingest(facts(FACTS, names=NAMES, properties=properties))
    store.write_run(replace(run(), metrics=METRICS, settings={"name": MARKUP}), CANDIDATES)
    suspects = [
        Suspect(*WRONG, *WRONG, 0.8, ("It is odd.",), NamedEdge(*RIGHT, *RIGHT)),
        Suspect(*FACTS[1], *FACTS[1], 0.4, ("So is this.",)),
    ]
    store.write_suspects(suspects, Scope())


@contextmanager
def served(app):
    with listen("127.0.0.1", 0, guarded=False) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            while thread.is_alive() and not server.started:
                sleep(0.01)
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def watched(chromium, address, **settings):
    """A page that must raise no error, and ask for nothing from anywhere else."""
    context, trouble = chromium.new_context(**settings), []
    page = context.new_page()
    page.on("pageerror", trouble.append)
    page.on(
        "request",
        lambda sent: sent.url.startswith(address.split("?")[0]) or trouble.append(sent.url),
    )
    try:
        page.goto(address)
        yield page
    finally:
        context.close()
    assert trouble == []


def violations(page):
    found = Axe().run(page).response["violations"]
    return [(own["id"], [node["html"] for node in own["nodes"][:3]]) for own in found]
