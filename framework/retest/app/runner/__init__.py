"""Runs jobs: isolated from one another, on any launcher, and only once."""
