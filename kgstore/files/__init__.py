"""Reading and writing users' files."""

from kgstore.files.reading import facts_from_frame, read_facts, read_triples
from kgstore.files.review import Review, read_review

__all__ = ["Review", "facts_from_frame", "read_facts", "read_review", "read_triples"]
