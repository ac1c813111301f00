"""Who gains and who loses: each run's figures, and the variants over their seeds."""
