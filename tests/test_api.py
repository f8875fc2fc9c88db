"""The Python API and the HTTP API."""

import inspect
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import httpx
import numpy as np
import page_helpers
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from store_helpers import candidate, facts, rows, run
from world import QUICK, install, one_line_error, split, triples, write

import kgstore
from kgstore.service.http import ServedModel, create_app
from kgstore.service.inference import Inference
from kgstore.store import Store
from kgstore.store.connection import Connection

SHOWN, HIDDEN = split()
EDGE = dict(zip(("head", "relation", "tail"), HIDDEN[0], strict=True))
TOKEN = "a-long-enough-secret"


def test_frames_go_in_and_come_out(workspace):
    columns = ["subject", "predicate", "object"]
    with kgstore.Project() as project:
        edges = project.complete(
            pd.DataFrame(SHOWN, columns=columns), model="complex", dimension=16
        )
        assert set(edges[["head", "relation", "tail"]][:20].itertuples(index=False)) <= set(HIDDEN)
        assert edges.attrs["audit"]["verdict"] and len(project.candidates()) == len(edges)
        assert project.evaluate(pd.DataFrame(HIDDEN, columns=columns))["count"] == len(HIDDEN)
        assert project.predict(*HIDDEN[0][:2])["tail"][0] == HIDDEN[0][2]
        assert project.explain(*HIDDEN[0]).why
        pairs = project.compose("born_in", "located_in", name="native_of")
        assert pairs.attrs["nearest"][0]["relation"] == "nationality"
        assert project.accept(edges[:3]).count == 3 and project.reject(edges[3:5]).count == 2
        assert project.accept(edges[:0]).count == 0
        assert len(project.facts()) == len(set(SHOWN)) + 3
        assert project.query("RETURN 1 AS one")["one"][0] == 1
        with pytest.raises(kgstore.KgstoreError, match="person1"):
            project.predict("persn1")
        with pytest.raises(kgstore.KgstoreError, match="top"):
            project.predict(top=-1)


def test_every_keyword_is_named_and_typed():
    methods = inspect.getmembers(kgstore.Project, inspect.isfunction)
    for name, method in (pair for pair in methods if not pair[0].startswith("_")):
        _, *parameters = inspect.signature(method).parameters.values()
        assert all(p.kind != p.VAR_KEYWORD and p.annotation != p.empty for p in parameters), name


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda project: project.complete(topp=5), "'topp'. Did you mean 'top'"),
        (lambda project: project.complete(top="many"), "top cannot be 'many'"),
        (lambda project: project.complete({"a": "b"}), "facts cannot be .*DataFrame"),
        (lambda project: project.predict(min_confidence=float("nan")), "min_confidence"),
        (lambda project: project.predict(5.5), "head cannot be 5.5"),
        (lambda project: project.predict(relation=[None]), "relation cannot be"),
        (lambda project: project.explain("a", "r"), "missing .*'tail'"),
        (lambda project: project.train(seed=-1), "seed cannot be -1"),
        (lambda project: project.train(settings=[1]), "settings"),
        (lambda project: project.rules(engine="sql"), "'memory' or 'cypher'"),
        (lambda project: project.compose(["a", "b"], name="c"), "steps"),
        (lambda project: project.ingest(None), "facts cannot be None"),
        (lambda project: project.accept(pd.DataFrame({"x": [1]})), "no column 'head'"),
        (lambda project: project.clear(rejections="some"), "rejections"),
        (lambda project: kgstore.Project(label="Person"), "Did you mean 'labels'"),
    ],
)
def test_a_wrong_keyword_or_value_is_a_kgstore_error(tmp_path, call, message):
    with pytest.raises(kgstore.KgstoreError, match=message):
        call(kgstore.Project(tmp_path / "home"))
    assert not list(tmp_path.iterdir())


def test_decisions_and_removals_from_python(store):
    edges = [("a", "r", "c"), ("b", "r", "a"), ("c", "r", "a")]
    store.ingest(facts([("a", "r", "b"), ("b", "r", "c")]))
    store.write_run(run(), [candidate(*edge) for edge in edges])
    with kgstore.Project(types=(name for name in ["r"])) as project:
        marked = project.candidates().assign(decision=["accept", None, "reject"])
        assert project.accept(marked).edges == edges[:1]
        with pytest.raises(kgstore.KgstoreError, match="'verdict'"):
            project.accept(marked.rename(columns={"decision": "verdict"}))
        for unclear in (
            marked.assign(decision=None),
            project.facts().assign(ok=[True, False, True]),
        ):
            for method in (project.accept, project.remove):
                with pytest.raises(kgstore.KgstoreError, match=r"decision|'ok'"):
                    method(unclear)
        assert project.accept(project.candidates()[:0]).count == 0
        assert project.review(marked).rejected == 1
        assert (
            project.remove(("a", "r", "b")).count == project.remove(project.facts()[:1]).count == 1
        )
        assert project.ingest(marked[["head", "relation", "tail"]], replace=True).removed == 1
        assert [project.undo(batch).count for batch in project.batches().id] == [4, 1, 1, 1, 1]
        assert len(project.facts()) == 2 and len(project.rules(min_support=np.int64(1))) == 0


@pytest.fixture
def served(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)
    return ServedModel(workspace)


def test_every_route_answers_and_nothing_changes(cli, served, workspace):
    cli.json("predict", "--write", "--top", 7)
    before = cli.json("stats"), sorted(workspace.home.rglob("*"))
    get = TestClient(create_app(served), base_url="http://localhost").get
    assert get("/health").json()["model"] == "fused"
    answers = get("/predict", params={"head": EDGE["head"], "relation": EDGE["relation"]}).json()
    assert triples(answers)[0] == HIDDEN[0] and len(answers) == 10
    assert get("/explain", params=EDGE).json()["why"] == answers[0]["why"]
    composed = get("/compose", params={"step": ["born_in", "located_in"]}).json()
    assert composed["nearest"][0]["relation"] == "nationality"
    assert len(get("/candidates").json()) == 7 and len(get("/candidates?top=2").json()) == 2
    routes = get("/openapi.json").json()["paths"]
    assert len(routes) == 6 and [path for path in routes if "get" not in routes[path]] == ["/score"]
    assert all(route in get("/docs").text for route in routes) and "://" not in get("/docs").text
    assert (cli.json("stats"), sorted(workspace.home.rglob("*"))) == before


def test_requests_are_bounded_and_mistakes_are_explained(served):
    get = TestClient(create_app(served), base_url="http://localhost").get
    assert get("/predict?head=person1&top=1001").status_code == 422
    assert get("/predict", params={"head": "x" * 5000}).status_code == 422
    assert get("/compose", params={"step": 5 * ["spouse"]}).status_code == 422
    assert get("/predict").status_code == 400
    unknown = get("/predict?head=persn1")
    assert unknown.status_code == 404 and "'person1'" in unknown.json()["detail"]
    assert get("/health", headers={"Host": "rebound.example"}).status_code == 400


def test_a_served_list_holds_no_edge_that_has_become_a_fact(served, driver):
    get = TestClient(create_app(served), base_url="http://localhost").get
    query = {"head": EDGE["head"], "relation": EDGE["relation"]}
    assert HIDDEN[0] in triples(get("/predict", params=query).json())
    rows(driver, "MATCH (h {id: $head}), (t {id: $tail}) CREATE (h)-[:$($relation)]->(t)", **EDGE)
    assert HIDDEN[0] not in triples(get("/predict", params=query).json())


def test_serve_sees_an_ingest_and_a_train_with_no_restart(served, cli, tmp_path):
    get = TestClient(create_app(served), base_url="http://localhost").get
    query = {"head": "Zoë", "relation": "nationality"}
    assert get("/predict", params=query).status_code == 404
    cli.json(
        "ingest",
        write(tmp_path / "more.tsv", [("Zoë", "born_in", "city3"), ("Zoë", "owns", "city3")]),
    )
    assert get("/candidates", params={"head": "Zoë"}).json() == []
    assert get("/predict", params=query).json()[0]["tail"] == "country3"
    assert get("/predict", params=query | {"relation": "owns"}).status_code == 400
    cli.json("train", "--model", "complex", "--name", "fused", *QUICK)
    assert get("/predict", params=query | {"relation": "owns"}).status_code == 200


def test_a_session_reads_again_only_what_has_changed(served, cli, workspace, monkeypatch):
    first = workspace.inference()
    with monkeypatch.context() as patch:
        patch.delattr(Store, "read_graph")
        assert workspace.inference() is first
    cli.json("reject", *HIDDEN[0])
    cli.json("compose", "born_in", "located_in", "--name", "native_of")
    assert workspace.inference() is first and "native_of" in first.definitions
    assert HIDDEN[0][2] not in [edge.tail for edge in first.predict(HIDDEN[0][0], HIDDEN[0][1:2])]


def test_health_answers_while_more_requests_wait_than_there_is_room_for(served, monkeypatch):
    app, finish = create_app(served), threading.Event()
    monkeypatch.setattr(Inference, "predict", lambda *_: finish.wait(60) and [])
    with TestClient(app, base_url="http://localhost") as client, ThreadPoolExecutor(80) as pool:
        requests = [pool.submit(client.get, "/predict?head=person1") for _ in range(80)]
        try:
            assert next(as_completed(requests, 20)).result().status_code == 503
            assert pool.submit(client.get, "/health").result(20).status_code == 200
        finally:
            finish.set()
    assert {request.result().status_code for request in requests} == {200, 503}


def test_a_token_guards_every_route(served):
    client = TestClient(create_app(served, TOKEN))
    routes = client.get("/openapi.json").json()["paths"] | {"/example": ["get"]}
    for route, (method,) in routes.items():
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert client.request(method, route, headers=headers).status_code == 401
    assert client.get("/health", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_serve_refuses_other_interfaces_without_a_token_and_a_taken_port(cli, monkeypatch):
    monkeypatch.delenv("KGSTORE_TOKEN", raising=False)
    assert one_line_error(cli("serve", "--host", "0.0.0.0"), "KGSTORE_TOKEN")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert one_line_error(cli("serve", "--port", taken.getsockname()[1]), "--port")


def test_serve_listens_on_loopback(served):
    command = [Path(sys.executable).with_name("kgstore"), "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
            assert url.startswith("http://127.0.0.1:")
            assert httpx.get(f"{url}/explain", params=EDGE, trust_env=False).json()["why"]
        finally:
            server.terminate()


def test_without_its_database_the_server_says_so(served, monkeypatch):
    get = TestClient(create_app(served), base_url="http://localhost").get
    with socket.socket() as unused:  # bound, so that nothing else can be listening there
        unused.bind(("127.0.0.1", 0))
        absent = Connection(f"bolt://127.0.0.1:{unused.getsockname()[1]}", "neo4j", "x", None)
        monkeypatch.setattr(served.latest.workspace.store, "_connection", absent)
        assert get("/predict?head=person1").status_code == get("/health").status_code == 503
        assert get("/health").json()["status"] == "database unavailable"


def test_the_docs_page_takes_a_token_and_shows_answers_to_its_examples(served, chromium):
    with (
        page_helpers.served(create_app(served, TOKEN)) as address,
        page_helpers.watched(chromium, address) as page,
    ):
        predict = page.get_by_role("region", name="/predict")
        predict.get_by_role("button").click()
        expect(predict).to_contain_text("Enter the token")
        page.fill("#token", TOKEN)
        page.keyboard.press("Tab")
        expect(predict.locator("[name=head]")).not_to_have_value("")
        for route in ("/predict", "/explain", "/score", "/compose"):
            (part := page.get_by_role("region", name=route)).get_by_role("button").click()
            expect(part).to_contain_text("status 200", timeout=60_000)
        expect(predict.locator("li")).to_have_count(10)
        assert page_helpers.violations(page) == []
