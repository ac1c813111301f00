"""Benchmarks: each times Caraway beside a peer or a stated budget. Run them with `make bench`."""
