"""From signals to a list of edges: gather candidates, join their columns, score, calibrate."""
