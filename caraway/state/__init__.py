"""What was true of a pool at one time."""
