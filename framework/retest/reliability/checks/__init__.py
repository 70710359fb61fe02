"""What a value must survive: held-out fits, sessions, uneven repeats and scales."""
