"""Charts: their queries, figures and colours."""
