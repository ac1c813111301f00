"""The pools, duration and step that answer a request, within the limits."""
