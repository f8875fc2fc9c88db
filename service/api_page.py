"""The HTTP API's docs: its OpenAPI document as a page that needs no script and no other site."""

from importlib.resources import files
from typing import Any

from jinja2 import Template


def api_page(openapi: dict[str, Any]) -> str:
    source = (files("kgstore.service") / "templates" / "api.html").read_text("utf-8")
    page: str = Template(source, autoescape=True).render(openapi)
    return page
