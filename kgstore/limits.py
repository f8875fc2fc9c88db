"""The stated limits on input and jobs."""

from pathlib import Path

import psutil

from kgstore.errors import KgstoreError

MAX_IDENTIFIER_BYTES = 4096  # a Neo4j index key holds about 8 kB
MAX_RELATIONS = 20_000  # Neo4j Community holds 65,536 relationship types

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> int:
    """Bytes of memory in this machine, or in this container if that is less."""
    total = psutil.virtual_memory().total
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdigit() else total


def require_memory(job: str, needed: int, remedy: str) -> None:
    """Refuse a job whose estimate of `needed` bytes is more than the machine has."""
    if needed > (total := machine_memory()):
        raise KgstoreError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory and this machine has "
            f"{total / 1e9:,.1f} GB. {remedy}"
        )
