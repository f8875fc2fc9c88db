"""Where tensors live, and at what precision products are taken."""

import re
from functools import cache

import torch

from kgstore.errors import KgstoreError, UnknownNameError
from kgstore.progress import log


def choose_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu` or `cuda`."""
    if name not in (names := ("auto", "cpu", "cuda")):
        raise UnknownNameError("device", name, names)
    if name == "cpu" or not (obstacle := _cuda_obstacle()):
        return torch.device("cpu" if name == "cpu" else "cuda")
    if name == "cuda":
        raise KgstoreError(f"{obstacle} Use --device cpu.")
    if torch.cuda.is_available():
        log.info("%s Using the CPU.", obstacle)
    return torch.device("cpu")


def _cuda_obstacle() -> str | None:
    """Why the GPU cannot be used. PyTorch calls one available even if it has no kernels for it."""
    if not torch.cuda.is_available():
        return "PyTorch finds no CUDA GPU on this machine."
    major, minor = torch.cuda.get_device_capability()
    built = [re.fullmatch(r"(sm|compute)_(\d+)(\d)", arch) for arch in torch.cuda.get_arch_list()]
    for kind, *version in (arch.groups() for arch in built if arch):
        # Machine code runs on later GPUs of its generation, and PTX on any later GPU.
        oldest = tuple(map(int, version))
        if oldest <= (major, minor) and (kind == "compute" or oldest[0] == major):
            return None
    if not any(built):  # ROCm names its GPUs in another way
        return None
    return f"This PyTorch has no kernels for a GPU of compute capability {major}.{minor}."


@cache
def product_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy without waiting. A GPU would wait for a copy from memory that is not pinned."""
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def inner_products(queries: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`queries @ rows.T`, by oneDNN where it can be: MKL takes three times as long on AMD."""
    learning = torch.is_grad_enabled() and (queries.requires_grad or rows.requires_grad)
    direct = learning or queries.dtype != torch.float32 or not len(queries)
    if direct or not (queries.is_cpu and torch.backends.mkldnn.is_available()):
        return queries @ rows.T
    return torch.nn.functional.linear(queries.to_mkldnn(), rows).to_dense()
