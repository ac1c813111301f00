"""Who gains and who loses: each run in people's terms, and the variants over their seeds."""
