"""Where a daemon's time goes: by activity, and for a schedd by user."""
