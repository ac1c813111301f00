"""The simulated schedd: its queue, autoclusters and claims."""
