"""How a pool's machines are used: GPUs, memory, and the length of their jobs."""
