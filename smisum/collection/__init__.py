"""Items with their features, ids and metadata, and the readers that make them."""
