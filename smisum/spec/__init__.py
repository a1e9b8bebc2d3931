"""The typed spec, and its way in from YAML, flags and keyword arguments."""
