"""What is stored and charted: kinds, metrics and samples, each declared once."""
