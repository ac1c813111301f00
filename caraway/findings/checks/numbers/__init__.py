"""Numbers and settings that mislead."""
