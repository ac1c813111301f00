"""DAGs, factories and batches, from the queue and from their finished jobs together."""
