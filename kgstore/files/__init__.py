"""Reading and writing users' files."""

from kgstore.files.reading import read_facts
from kgstore.files.review import Review, read_review
from kgstore.files.triples import TripleFile, read_triples

__all__ = ["Review", "TripleFile", "read_facts", "read_review", "read_triples"]
