"""The HTTP API. No route changes the graph or the workspace."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from secrets import compare_digest
from typing import Annotated, TypeVar

import pandas as pd
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, TypeAdapter

from kgstore import __version__
from kgstore.errors import KgstoreError, explaining_faults
from kgstore.facts import COLUMNS
from kgstore.files.sinks import json_list
from kgstore.limits import MAX_IDENTIFIER_BYTES
from kgstore.models.composers.methods import FIT
from kgstore.records import Candidate
from kgstore.service import composition, scoring
from kgstore.service.arguments import Edge, Id
from kgstore.service.inference import Explanation, Inference
from kgstore.service.page.rendering import render
from kgstore.service.session import Session
from kgstore.service.web import new_app

MAX_TOP = 1000
MAX_TRIPLES, MAX_BODY_BYTES = 10_000, 4_000_000  # of a list to score
WAIT_SECONDS = 30  # for the model, which answers one request at a time
MAX_WAITING = 64
HEALTH_SECONDS = 2  # for the database

Result = TypeVar("Result")

Name = Annotated[str, Query(max_length=MAX_IDENTIFIER_BYTES, description="An id or a name.")]
MaybeName = Annotated[
    str | None, Query(max_length=MAX_IDENTIFIER_BYTES, description="An id or a name.")
]
Top = Annotated[int, Query(ge=1, le=MAX_TOP, description="At most this many edges.")]
Confidence = Annotated[float, Query(ge=0, le=1, description="Leave out edges below this.")]
Steps = Annotated[list[str], Query(max_length=composition.MAX_STEPS, description="R or ^R.")]


@dataclass(frozen=True)
class Health:
    status: str
    version: str
    model: str
    facts: int


class Listed(BaseModel, extra="allow"):
    """Any other fields come back with it."""

    head: Id
    relation: Id
    tail: Id


class ScoredEdge(Listed):
    confidence: float | None
    status: scoring.Status
    why: list[str]


_LIST = TypeAdapter(list[Listed | Edge])
_SCHEMA = {"type": "array", "items": Listed.model_json_schema(), "maxItems": MAX_TRIPLES}
_SCORE_BODY = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}
}


class ServedModel:
    """A model that answers one request at a time. Those that wait for it hold no thread."""

    def __init__(self, session: Session, use: str | None = None, device: str = "auto") -> None:
        self._open = partial(session.inference, use, device)
        self.names = session.graph  # which needs no model, and so never waits for it
        self._turn, self._waiting = asyncio.Lock(), 0
        self.latest = self._open()  # as of the last request that it answered
        graph = self.latest.model.predictor.graph
        head, relation, _ = graph.decode(graph.triples[:1])[0]
        self.latest.predict(head, [relation])  # compiles and indexes, so that no request waits
        for signal in self.latest.model.predictor.signals.members.values():
            signal.warm()

    async def ask(self, question: Callable[[Inference], Result]) -> Result:
        self._waiting += 1
        try:
            patience = WAIT_SECONDS if self._waiting <= MAX_WAITING else 0
            await asyncio.wait_for(self._turn.acquire(), patience)
        except TimeoutError:
            raise HTTPException(503, "The model is busy. Try again.") from None
        finally:
            self._waiting -= 1
        try:
            return await run_in_threadpool(self._answer, question)
        finally:
            self._turn.release()

    def _answer(self, question: Callable[[Inference], Result]) -> Result:
        with explaining_faults():
            self.latest = self._open()
            return question(self.latest)


def create_app(model: ServedModel, token: str | None = None, host: str = "127.0.0.1") -> FastAPI:
    """With a token every route but the docs needs it. Without, `host` must be asked for."""
    app = new_app(None if token else host)
    app.include_router(_routes(model), dependencies=[Depends(_guard(token))] if token else [])

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        routes = app.openapi()["paths"]
        return HTMLResponse(render("api", ("elements", "api"), routes=routes, guarded=bool(token)))

    return app


def _routes(model: ServedModel) -> APIRouter:
    routes = APIRouter()

    @routes.get("/health")
    async def health(response: Response) -> Health:
        """The model that is served, and whether Neo4j answers. It never waits for the model."""
        served, status = model.latest.model, "ok"
        try:
            asking = asyncio.to_thread(model.latest.workspace.store.version)
            await asyncio.wait_for(asking, HEALTH_SECONDS)
        except (KgstoreError, TimeoutError):
            status, response.status_code = "database unavailable", 503
        return Health(status, __version__, served.name, len(served.graph.triples))

    @routes.get("/example", include_in_schema=False)
    async def example() -> dict[str, object]:
        """For the docs page: a fact, and a path that starts with it."""
        graph = model.latest.model.predictor.graph
        head, relation, tail = graph.decode(graph.triples[[len(graph.triples) // 2]])[0]
        return {
            "head": head,
            "relation": relation,
            "tail": tail,
            "step": [relation, f"^{relation}"],
        }

    @routes.get("/predict")
    async def predict(
        head: MaybeName = None,
        relation: MaybeName = None,
        tail: MaybeName = None,
        top: Top = 10,
        min_confidence: Confidence = 0.0,
    ) -> list[Candidate]:
        """New edges of one entity, best first. Give a head, a tail or both."""
        if head is None and tail is None:
            raise KgstoreError("Give a head or a tail. The whole graph's list is at /candidates.")
        relations = [relation] if relation else []
        return await model.ask(lambda m: m.predict(head, relations, tail, top, min_confidence))

    @routes.get("/explain")
    async def explain(head: Name, relation: Name, tail: Name) -> Explanation:
        """One edge's confidence, and the rules and paths behind it."""
        return await model.ask(lambda inference: inference.explain(head, relation, tail))

    @routes.post("/score", response_model=list[ScoredEdge], openapi_extra=_SCORE_BODY)
    async def score(request: Request) -> Response:
        """A confidence and reasons for each edge of a JSON list, of at most 10,000 and 4 MB."""
        rows = _listed(await limited_body(request, MAX_BODY_BYTES))

        def answer(inference: Inference) -> str:
            with scoring.scoring(inference, rows, columns=COLUMNS) as scored:
                return "".join(json_list(scored))

        return Response(
            await model.ask(answer) if len(rows) else "[]", media_type="application/json"
        )

    @routes.get("/compose")
    async def compose(
        step: Steps, top: Top = 10, min_confidence: Confidence | None = None
    ) -> composition.Composition:
        """The nearest relations and best pairs of a path. Repeat `step` 2 to 4 times."""

        def describe(inference: Inference) -> composition.Composition:
            definition = composition.define(inference, step, " ∧ ".join(step), FIT, replace=True)
            return composition.describe(inference, definition, top, min_confidence)

        return await model.ask(describe)

    @routes.get("/candidates")
    def candidates(
        head: MaybeName = None,
        relation: MaybeName = None,
        tail: MaybeName = None,
        top: Top = 100,
        min_confidence: Confidence = 0.0,
    ) -> list[Candidate]:
        """The candidates that are stored in the database, the most confident first."""
        graph, store = model.names(), model.latest.workspace.store
        head, tail = (end and graph.entities[graph.entity(end)] for end in (head, tail))
        if relation and relation not in model.latest.definitions.read():
            relation = graph.relations[graph.relation(relation)]
        relations = [relation] if relation else None
        return store.candidates(
            relations=relations, head=head, tail=tail, min_confidence=min_confidence, limit=top
        )

    return routes


async def limited_body(request: Request, limit: int) -> bytes:
    body, declared = bytearray(), request.headers.get("content-length", "")
    too_large = HTTPException(413, f"The body is over the limit of {limit:,} bytes. Send less.")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    async for part in request.stream():
        if len(body := body + part) > limit:
            raise too_large
    return bytes(body)


def _listed(body: bytes) -> pd.DataFrame:
    try:
        given = json.loads(body)
        given = given.get("triples") if isinstance(given, dict) else given
        if isinstance(given, list) and len(given) > MAX_TRIPLES:
            remedy = "Send fewer at a time, or use `kgstore score`."
            raise HTTPException(413, f"More triples than the limit of {MAX_TRIPLES:,}. {remedy}")
        edges = _LIST.validate_python(given)
    except (ValueError, RecursionError):
        raise HTTPException(
            422, 'Send a JSON list of {"head": …, "relation": …, "tail": …}, or of lists of three.'
        ) from None
    rows = [dict(zip(COLUMNS, e, strict=True)) if isinstance(e, tuple) else dict(e) for e in edges]
    return pd.DataFrame(rows, dtype=object)


def _guard(token: str) -> Callable[[HTTPAuthorizationCredentials], Awaitable[None]]:
    async def check(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
        if not compare_digest(given.credentials.encode(), token.encode()):
            raise HTTPException(401, "Wrong token.", {"WWW-Authenticate": "Bearer"})

    return check
