"""A file for each command that gives rows. They are registered in `StoreReader`."""
