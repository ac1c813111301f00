"""The accountant, groups and quotas."""
