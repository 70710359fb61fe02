"""The papers' studies, run by `retest experiment NAME`."""
