"""Conformance checks for plugin authors. Each raises AssertionError with the cause."""
