"""Ways to turn a path of relations into a new relation."""
