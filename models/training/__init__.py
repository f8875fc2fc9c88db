"""Training an embedding: the loop, its checkpoints, tuning, and several processes."""
