"""A twin of a stored pool, and how well it predicts that pool."""
