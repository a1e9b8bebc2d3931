"""What a summary may hold: a budget, knapsacks (modular or not) and counts for each group."""
