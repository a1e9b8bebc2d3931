"""Maximization algorithms. They know gains and traits, and never which function it is."""
