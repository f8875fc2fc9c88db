"""Ways to turn a path of relations into a new relation."""

from kgstore.models.composers.fitting import fit_relations

__all__ = ["fit_relations"]
