"""New relations, composed from paths."""
