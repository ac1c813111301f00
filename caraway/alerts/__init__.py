"""Follows findings over time, and tells people when one starts and when it ends."""
