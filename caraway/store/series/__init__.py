"""How one series' samples are laid out: a head of rows, and sealed blocks."""
