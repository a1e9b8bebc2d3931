"""Determinantal point processes: exact draws and their probabilities."""
