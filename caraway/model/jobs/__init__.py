"""What HTCondor's accounts of a job mean: one record, whether from ads or from an event log."""
