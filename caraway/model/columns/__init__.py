"""Many jobs at once, as Arrow columns. Importing these modules loads pyarrow."""
