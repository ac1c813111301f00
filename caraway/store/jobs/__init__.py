"""Jobs, their daily usage, and snapshots of queues and machines."""
