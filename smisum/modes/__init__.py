"""Each problem in the papers, as an objective for the optimizers."""
