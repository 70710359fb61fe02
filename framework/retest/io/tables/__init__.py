"""From cells as people lay them out to measurements."""
