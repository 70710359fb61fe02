enabled: true
# null is an SQLite store in retest-runs/mlflow.db.
uri: ${oc.env:MLFLOW_TRACKING_URI,null}
experiment: ${oc.env:MLFLOW_EXPERIMENT_NAME,retest}
