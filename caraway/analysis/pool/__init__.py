"""A pool's slots, quotas and job starts."""
