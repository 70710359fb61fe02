"""A module per task, each with `panels(record)`."""
