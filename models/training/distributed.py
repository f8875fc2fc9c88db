"""Several processes that train one embedding together, as `torchrun` starts them.

Each holds all the weights and takes its own batch. They exchange only the rows that those batches
touch, and all make the same update. The main process alone reads the database, validates
and saves, and it tells the workers what to train and when to step.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed

from kgstore.errors import KgstoreError
from kgstore.models.archive import Archive, from_bytes, to_bytes
from kgstore.models.devices import choose_device

PATIENCE = timedelta(days=1)  # workers wait while the main process mines rules and fits trees
_NONE, _DENSE = 0, -1  # in place of a sparse gradient's number of rows


class ProcessGroup:
    """Orders and sizes travel between CPUs by gloo, so that a GPU never waits for them."""

    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self.is_main_process = self.rank == 0

    def broadcast_job(self, job: Archive | None = None) -> Archive | None:
        """The main process gives a job, or None to dismiss the workers. Everyone gets it."""
        content = bytearray(to_bytes(job) if job else b"")
        if not (length := int(self.broadcast_order(len(content))[0])):
            return None
        content = content or bytearray(length)
        distributed.broadcast(torch.frombuffer(content, dtype=torch.uint8), 0)
        return job or from_bytes(bytes(content))

    def broadcast_order(self, number: float = 0, rate: float = 0) -> tuple[float, float]:
        """The main process's two numbers."""
        order = torch.tensor([number, rate], dtype=torch.float64)
        distributed.broadcast(order, 0)
        return order[0].item(), order[1].item()

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        weights = list(parameters)
        sizes = self._gather(torch.tensor([_size(own.grad) for own in weights]))
        for own, counts in zip(weights, torch.stack(sizes).T.tolist(), strict=True):
            if _DENSE in counts:
                own.grad = torch.zeros_like(own) if own.grad is None else own.grad.to_dense()
                distributed.all_reduce(own.grad)
            elif max(counts):
                own.grad = self._all_rows(own, counts)

    def _all_rows(self, weights: Tensor, counts: list[int]) -> Tensor:
        rows = torch.zeros(max(counts), dtype=torch.int64, device=weights.device)
        values = weights.new_zeros(max(counts), *weights.shape[1:])
        if weights.grad is not None:
            rows[: counts[self.rank]] = weights.grad._indices()[0]
            values[: counts[self.rank]] = weights.grad._values()
        rows, values = (
            torch.cat([part[:count] for part, count in zip(self._gather(x), counts, strict=True)])
            for x in (rows, values)
        )
        return torch.sparse_coo_tensor(rows[None], values, weights.shape, check_invariants=False)

    def _gather(self, own: Tensor) -> list[Tensor]:
        parts = [torch.empty_like(own) for _ in range(self.size)]
        distributed.all_gather(parts, own)
        return parts


@contextmanager
def process_group(device: str) -> Iterator[ProcessGroup]:
    """Join the processes that `RANK` and `WORLD_SIZE` describe."""
    if on_gpu := choose_device(device).type == "cuda":
        torch.cuda.set_device(_own_gpu())
    try:
        distributed.init_process_group(
            "cpu:gloo,cuda:nccl" if on_gpu else "gloo",
            os.environ.get("KGSTORE_RENDEZVOUS", "env://"),
            timeout=PATIENCE,
            rank=int(os.environ["RANK"]),
            world_size=int(os.environ["WORLD_SIZE"]),
        )
    except (RuntimeError, ValueError) as error:
        raise KgstoreError(f"Cannot join the other processes: {error}. Use torchrun.") from error
    group = ProcessGroup()
    try:
        yield group
        if group.is_main_process:
            group.broadcast_job(None)
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error):
            raise
        raise KgstoreError(
            "Another process of this job has stopped. Start them all again, with --resume."
        ) from error
    finally:
        distributed.destroy_process_group()


def _own_gpu() -> int:
    """NCCL refuses two processes on one GPU, with an error that does not say why."""
    if "LOCAL_RANK" not in os.environ:
        raise KgstoreError(
            "Each process needs a GPU of its own. Set LOCAL_RANK to its number on this machine, "
            "from 0, as torchrun does, or use --device cpu."
        )
    if (gpu := int(os.environ["LOCAL_RANK"])) >= (count := torch.cuda.device_count()):
        raise KgstoreError(
            f"LOCAL_RANK is {gpu}, and this machine has {count} GPUs. Start one process for each."
        )
    return gpu


def _size(gradient: Tensor | None) -> int:
    if gradient is None:
        return _NONE
    return gradient._nnz() if gradient.is_sparse else _DENSE
