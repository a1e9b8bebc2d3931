"""Scores of a summary that do not depend on the objective that chose it."""
