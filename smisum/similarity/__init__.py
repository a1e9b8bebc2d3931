"""Blocks of a similarity kernel, computed on demand. Nothing here builds an n × n matrix."""
