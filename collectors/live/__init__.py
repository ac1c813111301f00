"""A real pool, read through HTCondor's bindings."""
