"""What the benchmarks share: their inputs and their peers."""
