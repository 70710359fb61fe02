"""The data model and its one validator."""
