"""Questions about jobs: which there were, and what they used."""
