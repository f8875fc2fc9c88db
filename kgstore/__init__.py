"""kgstore finds the edges that a knowledge graph is missing."""

import os
from typing import TYPE_CHECKING, Any

from kgstore.errors import KgstoreError
from kgstore.platforms import require_supported_platform

if TYPE_CHECKING:
    from kgstore.service.project import Project

__all__ = ["KgstoreError", "Project"]
__version__ = "0.1.0"

# torch, DGL, numba and LightGBM each bring a copy of OpenMP, and copies that spin while they wait
# starve each other. They read these settings when they are first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def __getattr__(name: str) -> Any:
    """Import torch only for those who use the Python API."""
    if name != "Project":
        raise AttributeError(name)
    require_supported_platform()
    from kgstore.service.project import Project

    return Project
