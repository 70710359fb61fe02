"""Sample, predict, evaluate, diff and execute."""
