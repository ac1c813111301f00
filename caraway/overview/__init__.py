"""Every stored pool at a glance: which are in trouble, and what they add up to."""
