"""The command line, Hydra and MLflow."""
