"""When a waiting job may start: runs of a clone from a moment on, and their calibration."""
