"""From an embedding and rules to a list of edges with confidences and reasons."""
