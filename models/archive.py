"""The file format of models and checkpoints: safetensors, with a JSON document inside."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from kgstore.atomic import replacing
from kgstore.errors import KgstoreError

FORMAT_VERSION = 2
_DOCUMENT = "document.json"


@dataclass(frozen=True)
class Archive:
    document: dict[str, Any]
    tensors: dict[str, Tensor]

    @classmethod
    def of_parts(cls, parts: Mapping[str, "Archive"], **document: Any) -> "Archive":
        """Several archives in one, each under its name."""
        tensors = {k: x for name, p in parts.items() for k, x in grouped(name, p.tensors).items()}
        return cls(document | {"parts": {name: p.document for name, p in parts.items()}}, tensors)

    def parts(self) -> dict[str, "Archive"]:
        return {
            name: Archive(own, self.group(name)) for name, own in self.document["parts"].items()
        }

    def group(self, prefix: str) -> dict[str, Tensor]:
        """The tensors that `grouped` put under this prefix."""
        start = f"{prefix}/"
        return {k.removeprefix(start): v for k, v in self.tensors.items() if k.startswith(start)}


def grouped(prefix: str, tensors: Mapping[str, Any]) -> dict[str, Tensor]:
    """Name tensors or arrays `prefix/name`."""
    return {f"{prefix}/{name}": torch.as_tensor(value) for name, value in tensors.items()}


def to_bytes(archive: Archive) -> bytes:
    text = json.dumps({"format": FORMAT_VERSION, **archive.document})
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in archive.tensors.items()}
    tensors[_DOCUMENT] = torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)
    return save(tensors)


def from_bytes(content: bytes) -> Archive:
    tensors = load(content)
    return Archive(json.loads(tensors.pop(_DOCUMENT).numpy().tobytes()), tensors)


def write_archive(path: Path, archive: Archive) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(to_bytes(archive))


def read_archive(path: Path, remedy: str) -> Archive:
    """Open an archive. `remedy` tells the user how to make it again if it is damaged."""
    try:
        archive = from_bytes(path.read_bytes())
    except (SafetensorError, KeyError, ValueError) as error:
        raise KgstoreError(f"{path} is damaged or incomplete. {remedy}") from error
    require_format(path, archive.document["format"], FORMAT_VERSION)
    return archive


def require_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise KgstoreError(
            f"{path} has format version {found}, and this kgstore reads up to {newest}. "
            "Upgrade kgstore."
        )
