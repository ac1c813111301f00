"""`caraway.simulate` and `caraway.compare`: runs of the twin."""
