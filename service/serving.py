"""Running the HTTP API: where it listens, and who may call it."""

import os
import socket
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn

from kgstore.errors import KgstoreError
from kgstore.service.http import ServedModel, create_app
from kgstore.service.session import Session

MIN_TOKEN = 16
MAX_CONNECTIONS = 900  # under the usual limit of 1,024 open files


def serve(
    session: Session,
    *,
    host: str,
    port: int,
    ready: Callable[[str], None],
    use: str | None = None,
    device: str = "auto",
) -> None:
    """Serve until interrupted. `ready` is given the address once the model can answer."""
    token = os.environ.get("KGSTORE_TOKEN") or None
    with _listen(host, port, token) as listener:
        address, port = listener.getsockname()[:2]
        address = f"[{address}]" if ":" in address else address
        app = create_app(ServedModel(session, use, device), token, address)
        ready(f"http://{address}:{port}")
        config = uvicorn.Config(app, log_level="warning", limit_concurrency=MAX_CONNECTIONS)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    if token is not None and len(token) < MIN_TOKEN:
        raise KgstoreError(f"KGSTORE_TOKEN is too short. Give it at least {MIN_TOKEN} characters.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if token is None and not ip_address(address[0]).is_loopback:
            raise KgstoreError(
                f"Listening on {host} would open the graph to other machines. "
                "Set KGSTORE_TOKEN to a secret for clients to send, or leave out --host."
            )
        listener = socket.create_server(address[:2], family=family)
    except OSError as error:
        raise KgstoreError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port or --host."
        ) from error
    # Without this, a reply's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
