"""Score, test, compare and rank repeated measurements, and plan a study."""
