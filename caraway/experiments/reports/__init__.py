"""What a run gives back: its samples, jobs, priorities and tables of figures."""
