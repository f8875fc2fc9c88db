"""The part of a database that a command works on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    """Nothing chosen means every label and type, with keys that kgstore finds for itself."""

    keys: tuple[str, ...] = ()  # each is `Label.property`
    labels: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
