"""Text, progress bars and cores. Nothing here knows about reliability."""
