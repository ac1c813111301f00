"""What submits jobs bit by bit: DAGMan, and a schedd's factories."""
