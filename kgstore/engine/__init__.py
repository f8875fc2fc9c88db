"""Compiled, in-memory paths and rules."""
