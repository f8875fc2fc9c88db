"""Workflows, which are the Python API, and the HTTP API and report on top of them."""
