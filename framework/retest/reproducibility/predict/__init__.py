"""Sampling a file × subject matrix, and predicting the rest."""
