"""The statistics that the simulated daemons publish."""
