"""Which slots suit a job: each clause against a table of slots, like ones judged together."""
