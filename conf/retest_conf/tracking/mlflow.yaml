enabled: true
# By default MLFLOW_TRACKING_URI, or else an SQLite store in retest-runs/mlflow.db.
uri: null
# By default MLFLOW_EXPERIMENT_NAME, or else retest.
experiment: null
