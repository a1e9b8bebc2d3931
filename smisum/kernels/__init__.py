"""Similarity kernels, computed block by block on demand. Nothing here builds an n × n matrix."""
