"""Running the HTTP API, and the review page, until they are interrupted."""

import os
from collections.abc import Callable
from secrets import token_urlsafe

from kgstore.errors import KgstoreError
from kgstore.service.session import Session
from kgstore.service.web import listen, run

MIN_TOKEN = 16
LOOPBACK = "127.0.0.1"


def serve(
    session: Session,
    *,
    host: str,
    port: int,
    ready: Callable[[str], None],
    use: str | None = None,
    device: str = "auto",
) -> None:
    """`ready` is given the address once the model can answer."""
    from kgstore.service.http import ServedModel, create_app  # torch is slow to import

    token = os.environ.get("KGSTORE_TOKEN") or None
    if token is not None and len(token) < MIN_TOKEN:
        raise KgstoreError(f"KGSTORE_TOKEN is too short. Give it at least {MIN_TOKEN} characters.")
    with listen(host, port, guarded=token is not None) as listener:
        address, port = listener.getsockname()[:2]
        address = f"[{address}]" if ":" in address else address
        app = create_app(ServedModel(session, use, device), token, address)
        ready(f"http://{address}:{port}")
        run(app, listener)


def serve_page(
    session: Session, *, port: int, write: bool, ready: Callable[[str, bool], None]
) -> None:
    """`ready` is given the link, and whether decisions can be made there."""
    from kgstore.service.page.app import create_page_app
    from kgstore.service.page.desk import Desk

    with listen(LOOPBACK, port, guarded=False) as listener:
        desk, token = Desk(session, write=write), token_urlsafe(24)
        desk.state()  # so that the first request waits for no import
        ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/?token={token}", desk.writable)
        try:
            run(create_page_app(desk, token), listener)
        finally:
            desk.settle()
