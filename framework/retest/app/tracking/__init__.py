"""MLflow mirrors the result files. It is imported only when something is tracked."""
