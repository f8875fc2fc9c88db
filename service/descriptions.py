"""Giving a graph what its nodes say about themselves, for a model to read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kgstore.adjacency import Floats
from kgstore.atomic import replacing
from kgstore.errors import KgstoreError
from kgstore.folders import make_private_folder
from kgstore.graph import Graph
from kgstore.models.devices import choose_device, product_dtype
from kgstore.models.signals.fields import Fields
from kgstore.progress import log
from kgstore.properties import Properties

CACHE = "kgstore-text-vectors"  # a folder in the workspace
_MAX_TOKENS, _BATCH = 128, 64


def described(graph: Graph, stored: Properties, ignored: Mapping[str, list[str]]) -> Graph:
    """The graph's own properties, from files that are not stored, go over the `stored` ones."""
    merged = dict(stored)
    for entity, given in graph.properties.items():
        unread = {*ignored.get("Entity", ()), *ignored.get(graph.labels.get(entity, ""), ())}
        read = {name: value for name, value in given.items() if name not in unread}
        merged[entity] = {**stored.get(entity, {}), **read}
    return replace(graph, properties=merged)


def require_encoders() -> None:
    if not find_spec("sentence_transformers"):
        raise KgstoreError("--text-model needs the extra `text`: pip install 'kgstore[text]'.")


def with_text_vectors(graph: Graph, model: str, device: str, home: Path, *, save: bool) -> Graph:
    """Only a text that this workspace has never encoded needs the encoder."""
    texts = {
        entity: text
        for entity, text in zip(graph.entities, Fields.of(graph).documents, strict=True)
        if text
    }
    keys = {text: sha256(text.encode()).hexdigest()[:32] for text in texts.values()}
    file, known = home / CACHE / f"{sha256(model.encode()).hexdigest()[:16]}.npz", {}
    if file.exists():
        with np.load(file) as saved:
            known = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))
    if new := [text for text, key in keys.items() if key not in known]:
        known |= zip(
            map(keys.get, new), _encode(new, model, device).astype(np.float16), strict=True
        )
        if save:
            make_private_folder(home)
            file.parent.mkdir(exist_ok=True)
            with replacing(file) as partial, partial.open("wb") as stream:
                np.savez(stream, keys=[*known], vectors=np.stack([*known.values()]))
    vectors = {entity: known[keys[text]].astype(np.float32) for entity, text in texts.items()}
    return replace(graph, text_vectors=vectors)


def _encode(texts: Sequence[str], model: str, device: str) -> Floats:
    require_encoders()
    from sentence_transformers import SentenceTransformer

    log.info("Encoding %s texts with %s...", f"{len(texts):,}", model)
    try:
        encoder = SentenceTransformer(model, device=str(choose_device(device)))
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0][:200]
        raise KgstoreError(f"Cannot load the --text-model {model!r}: {cause}") from None
    encoder.to(product_dtype(choose_device(device)))
    encoder.max_seq_length = min(encoder.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
    vectors = encoder.encode(
        [*texts], batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False
    )
    return np.asarray(vectors, np.float32)
