"""The Python API and the HTTP API."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from world import install, one_line_error, split, triples

import kgstore
from kgstore.service.http import create_app
from kgstore.service.prediction import open_oracle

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


@pytest.fixture
def oracle(cli, workspace, tmp_path):
    install(cli, workspace, tmp_path)
    return open_oracle(workspace)


def test_every_route_answers_and_nothing_changes(cli, oracle, workspace):
    cli.json("predict", "--write", "--top", 7)
    before = cli.json("stats"), sorted(workspace.home.rglob("*"))
    get = TestClient(create_app(oracle), base_url="http://localhost").get
    assert get("/health").json()["model"] == "fused"
    answers = get("/predict", params={"head": EDGE["head"], "relation": EDGE["relation"]}).json()
    assert triples(answers)[0] == HIDDEN[0] and len(answers) == 10
    assert get("/explain", params=EDGE).json()["why"] == answers[0]["why"]
    composed = get("/compose", params={"step": ["born_in", "located_in"]}).json()
    assert composed["nearest"][0]["relation"] == "nationality"
    assert len(get("/candidates").json()) == 7 and len(get("/candidates?top=2").json()) == 2
    routes = get("/openapi.json").json()["paths"]
    assert len(routes) == 5 and all(list(methods) == ["get"] for methods in routes.values())
    assert all(route in get("/docs").text for route in routes) and "://" not in get("/docs").text
    assert (cli.json("stats"), sorted(workspace.home.rglob("*"))) == before


def test_requests_are_bounded_and_mistakes_are_explained(oracle):
    get = TestClient(create_app(oracle), base_url="http://localhost").get
    assert get("/predict?head=person1&top=1001").status_code == 422
    assert get("/predict", params={"head": "x" * 5000}).status_code == 422
    assert get("/compose", params={"step": 5 * ["spouse"]}).status_code == 422
    assert get("/predict").status_code == 400
    unknown = get("/predict?head=persn1")
    assert unknown.status_code == 404 and "'person1'" in unknown.json()["detail"]
    assert get("/health", headers={"Host": "rebound.example"}).status_code == 400


def test_a_token_guards_every_route(oracle):
    client = TestClient(create_app(oracle, TOKEN))
    for route in client.get("/openapi.json").json()["paths"]:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert client.get(route, headers=headers).status_code == 401
    assert client.get("/health", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_serve_refuses_other_interfaces_without_a_token_and_a_taken_port(cli, monkeypatch):
    monkeypatch.delenv("KGSTORE_TOKEN", raising=False)
    assert one_line_error(cli("serve", "--host", "0.0.0.0"), "KGSTORE_TOKEN")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert one_line_error(cli("serve", "--port", taken.getsockname()[1]), "--port")


def test_serve_listens_on_loopback(oracle):
    command = [Path(sys.executable).with_name("kgstore"), "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
            assert url.startswith("http://127.0.0.1:")
            assert httpx.get(f"{url}/explain", params=EDGE, trust_env=False).json()["why"]
        finally:
            server.terminate()
