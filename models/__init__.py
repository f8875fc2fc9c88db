"""Scorers, training, evaluation, composers and the predictor. Nothing here knows Neo4j."""
