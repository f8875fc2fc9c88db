"""What the HTTP API and the review page share: where they listen, and how they refuse."""

import socket
from ipaddress import ip_address
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.middleware.trustedhost import TrustedHostMiddleware

from kgstore import __version__
from kgstore.errors import KgstoreError, UnavailableError, UnknownNameError

MAX_CONNECTIONS = 900  # under the usual limit of 1,024 open files


def new_app(host: str | None, **settings: Any) -> FastAPI:
    """With a `host`, it answers to no other name, which a web page could point at this machine."""
    # The stock docs pages load their scripts from another site.
    app = FastAPI(title="kgstore", version=__version__, docs_url=None, redoc_url=None, **settings)
    if host:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[host, "localhost"])

    @app.exception_handler(KgstoreError)
    def refuse(_: Request, error: KgstoreError) -> JSONResponse:
        status = 404 if isinstance(error, UnknownNameError) else 400
        return JSONResponse(
            {"detail": str(error)}, 503 if isinstance(error, UnavailableError) else status
        )

    return app


def run(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="warning", limit_concurrency=MAX_CONNECTIONS)
    uvicorn.Server(config).run([listener])


def listen(host: str, port: int, *, guarded: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not guarded and not ip_address(address[0]).is_loopback:
            raise KgstoreError(
                f"Listening on {host} would open the graph to other machines. "
                "Set KGSTORE_TOKEN to a secret for clients to send, or leave out --host."
            )
        listener = socket.create_server(address[:2], family=family)
    except OSError as error:
        raise KgstoreError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port."
        ) from error
    # Without this, a reply's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
