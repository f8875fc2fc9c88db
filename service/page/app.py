"""The review page's routes. They write, so only its own link and its own page may use them."""

from collections.abc import Awaitable, Callable
from secrets import compare_digest
from typing import Annotated

from fastapi import Body, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse

from kgstore.records import Triple
from kgstore.service.page.board import Document
from kgstore.service.page.desk import Decision, Desk
from kgstore.service.page.patterns import patterns
from kgstore.service.page.rendering import plots, render_page
from kgstore.service.web import new_app

MAX_BODY_BYTES = 64_000_000
MAX_DETAILS = 200
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_page_app(desk: Desk, token: str, host: str = "127.0.0.1") -> FastAPI:
    app = new_app(host, openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, onward: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, token) or await onward(request)
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> HTMLResponse:
        with desk.current() as board:
            return HTMLResponse(render_page(board, {"writable": desk.writable}))

    @app.get("/listing")
    def listing() -> JSONResponse:
        with desk.current() as board:
            return JSONResponse({"listing": board.listing, "state": desk.state()})

    @app.get("/state")
    def state(seen: str | None = None) -> Document:
        return desk.state(seen)

    @app.post("/details")
    def details(edges: Annotated[list[Triple], Body(max_length=MAX_DETAILS)]) -> Document:
        return desk.details(edges)

    @app.get("/patterns")
    def cited() -> list[tuple[str, str]]:
        with desk.current() as board:
            return patterns(board, desk.session.store.candidates())

    @app.get("/plots")
    def drawn() -> list[tuple[str, str]]:
        with desk.current() as board:
            return plots(board)

    @app.post("/decide")
    def decide(
        decision: Annotated[Decision, Body()],
        edges: Annotated[list[Triple], Body()],
        seen: Annotated[str, Body()] = "",
        bulk: Annotated[bool, Body()] = False,
    ) -> Document:
        return desk.decide(decision, edges, seen, in_bulk=bulk or len(edges) > 1)

    @app.post("/undo")
    def undo(batch: Annotated[str, Body(embed=True)]) -> Document:
        return desk.undo(batch)

    return app


def _refusal(request: Request, token: str) -> Response | None:
    """The page itself is opened by a link. All else comes from its script, which sets a header."""
    headers, is_page = request.headers, request.url.path == "/"
    own = f"http://{headers.get('host')}"
    if headers.get("origin", own) != own or (
        not is_page and headers.get("sec-fetch-site", "same-origin") != "same-origin"
    ):
        return PlainTextResponse("Requests from other sites are refused.", 403)
    given = request.query_params.get("token", "") if is_page else headers.get("authorization", "")
    if not compare_digest(given.removeprefix("Bearer ").encode(), token.encode()):
        return PlainTextResponse(
            "Open the link that `kgstore review` printed. Each start has a new one.", 401
        )
    if (
        request.method == "POST"
        and int(headers.get("content-length", MAX_BODY_BYTES)) >= MAX_BODY_BYTES
    ):
        return PlainTextResponse("That is too many edges at once. Use `kgstore accept`.", 413)
    return None
