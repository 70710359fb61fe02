"""Hydra configs, found as pkg://retest_conf."""
