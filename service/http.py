"""The HTTP API. Every route is a GET, and none changes the graph or the workspace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from secrets import compare_digest
from threading import Lock
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.middleware.trustedhost import TrustedHostMiddleware

from kgstore import __version__
from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.limits import MAX_IDENTIFIER_BYTES
from kgstore.models.composers.methods import FIT
from kgstore.models.predictor.audit import MIN_CONFIDENCE
from kgstore.records import Candidate
from kgstore.service import composition
from kgstore.service.api_page import api_page
from kgstore.service.prediction import Explanation, Oracle

MAX_TOP = 1000
WAIT_SECONDS = 30  # for the model, which answers one request at a time
REFRESH_SECONDS = 2  # rejections and composed relations are at most this stale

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


def create_app(oracle: Oracle, token: str | None = None, host: str = "127.0.0.1") -> FastAPI:
    """With a token every route but the docs needs it. Without, `host` must be asked for."""
    # The stock docs pages load their scripts from another site.
    app = FastAPI(title="kgstore", version=__version__, docs_url=None, redoc_url=None)
    app.include_router(_routes(oracle), dependencies=[Depends(_guard(token))] if token else [])
    if not token:  # a web page could otherwise point a name of its own at this machine
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[host, "localhost"])

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(api_page(app.openapi()))

    @app.exception_handler(KgstoreError)
    def refuse(_: Request, error: KgstoreError) -> JSONResponse:
        status = 404 if isinstance(error, UnknownNameError) else 400
        return JSONResponse({"detail": str(error)}, status)

    graph = oracle.model.predictor.graph
    head, relation, _ = graph.decode(graph.triples[:1])[0]
    oracle.predict(head, [relation])  # compiles and indexes, so that no request waits for that
    return app


def _routes(oracle: Oracle) -> APIRouter:
    routes, turn, refreshed = APIRouter(), Lock(), monotonic()
    graph, store = oracle.model.graph, oracle.workspace.store

    @contextmanager
    def my_turn() -> Iterator[None]:
        nonlocal refreshed
        if not turn.acquire(timeout=WAIT_SECONDS):
            raise HTTPException(503, "The model is busy. Try again.")
        try:
            if monotonic() - refreshed > REFRESH_SECONDS:
                oracle.refresh()
                refreshed = monotonic()
            yield
        finally:
            turn.release()

    @routes.get("/health")
    def health() -> Health:
        """The model that is being served."""
        return Health("ok", __version__, oracle.model.name, len(graph.triples))

    @routes.get("/predict")
    def predict(
        head: MaybeName = None,
        relation: MaybeName = None,
        tail: MaybeName = None,
        top: Top = 10,
        min_confidence: Confidence = 0.0,
    ) -> list[Candidate]:
        """New edges of one entity, best first. Give a head, a tail or both."""
        if head is None and tail is None:
            raise KgstoreError("Give a head or a tail. The whole graph's list is at /candidates.")
        with my_turn():
            return oracle.predict(head, [relation] if relation else [], tail, top, min_confidence)

    @routes.get("/explain")
    def explain(head: Name, relation: Name, tail: Name) -> Explanation:
        """One edge's confidence, and the rules and paths behind it."""
        with my_turn():
            return oracle.explain(head, relation, tail)

    @routes.get("/compose")
    def compose(
        step: Steps, top: Top = 10, min_confidence: Confidence = MIN_CONFIDENCE
    ) -> composition.Composition:
        """The nearest relations and best pairs of a path. Repeat `step` 2 to 4 times."""
        with my_turn():
            name = " ∧ ".join(step)
            definition = composition.define(oracle, step, name, FIT, replace=True)
            return composition.describe(oracle, definition, top, min_confidence)

    @routes.get("/candidates")
    def candidates(
        head: MaybeName = None,
        relation: MaybeName = None,
        tail: MaybeName = None,
        top: Top = 100,
        min_confidence: Confidence = 0.0,
    ) -> list[Candidate]:
        """The candidates that are stored in the database, the most confident first."""
        head, tail = (end and graph.entities[graph.entity(end)] for end in (head, tail))
        relations = [oracle.definitions.identify(relation)] if relation else None
        return store.candidates(
            relations=relations, head=head, tail=tail, min_confidence=min_confidence, limit=top
        )

    return routes


def _guard(token: str) -> Callable[[HTTPAuthorizationCredentials], None]:
    def check(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
        if not compare_digest(given.credentials.encode(), token.encode()):
            raise HTTPException(401, "Wrong token.", {"WWW-Authenticate": "Bearer"})

    return check
