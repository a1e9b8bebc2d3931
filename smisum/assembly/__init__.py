"""From a spec and its files to a problem for the engine, and from its solution to a result."""
