"""The graph in Neo4j."""

from typing import TYPE_CHECKING, Any

from kgstore.store.selection import Selection

if TYPE_CHECKING:
    from kgstore.store.store import Store

__all__ = ["Selection", "Store"]


def __getattr__(name: str) -> Any:
    """Import the driver and numpy only for those who use the store."""
    if name != "Store":
        raise AttributeError(name)
    from kgstore.store.store import Store

    return Store
