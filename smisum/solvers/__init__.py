"""Maximization, partitioning and DPP sampling. They see gains and traits, never which function."""
