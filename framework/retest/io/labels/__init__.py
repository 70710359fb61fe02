"""Finding each measurement's item, session and other labels."""
