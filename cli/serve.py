"""`kgstore serve`."""

from typing import Any

import click

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import model_options
from kgstore.cli.output import line


@command
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Beyond loopback, KGSTORE_TOKEN must hold a token for clients to send.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@model_options
def serve(call: Invocation, **options: Any) -> None:
    """Answer predict, explain, compose and candidates over HTTP. It changes nothing."""
    from kgstore.service import serving

    def announce(url: str) -> None:
        call.show({"url": url}, lambda: line(f"Serving at {url}. Open that to try it."))
        call.flush()

    serving.serve(call.session, ready=announce, **options)
