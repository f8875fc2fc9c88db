"""Where tensors live, and at what precision products are taken."""

from functools import cache

import torch

from kgstore.errors import KgstoreError, UnknownNameError


def choose_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu` or `cuda`."""
    if name not in (names := ("auto", "cpu", "cuda")):
        raise UnknownNameError("device", name, names)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise KgstoreError("PyTorch finds no CUDA GPU on this machine. Use --device cpu.")
    return torch.device(name)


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
    direct = queries.requires_grad or queries.dtype != torch.float32 or not len(queries)
    if direct or not (queries.is_cpu and torch.backends.mkldnn.is_available()):
        return queries @ rows.T
    return torch.nn.functional.linear(queries.to_mkldnn(), rows).to_dense()
