"""`compare` and `rank`."""
