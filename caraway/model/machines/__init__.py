"""What is kept of a pool's slots, and how to read it back."""
