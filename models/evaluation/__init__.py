"""Measuring a model: ranking, and classification."""
