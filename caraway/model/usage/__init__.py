"""What jobs used of a pool: their runs, cut into periods and summed by name."""
