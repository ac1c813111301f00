"""Work that does not run, and cores that go unused."""
