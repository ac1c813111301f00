"""The queues and histories of a real pool's schedds, which are read only on request."""
