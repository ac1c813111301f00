"""Times, tables and other text as people type and save it."""
