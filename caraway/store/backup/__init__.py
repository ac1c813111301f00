"""A backup is one SQLite file that holds a whole store, whichever database that was in."""
