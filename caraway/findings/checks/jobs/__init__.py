"""Findings about jobs, and the machines that run them."""
