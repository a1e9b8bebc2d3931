"""Collections of items, and reading them from arrays, tables and media."""
