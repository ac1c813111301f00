"""What a store tells of a pool in a period, in the terms that the twin takes."""
