"""Folders with a file per measurement."""
