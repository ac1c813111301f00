"""The parts of a plan: variants, settings and workloads."""
