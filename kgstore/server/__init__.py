"""The Neo4j server that kgstore runs for a workspace."""

from kgstore.server.jars import NEO4J_VERSION
from kgstore.server.launch import Memory
from kgstore.server.local import LocalServer, Repair, Status

__all__ = ["NEO4J_VERSION", "LocalServer", "Memory", "Repair", "Status"]
