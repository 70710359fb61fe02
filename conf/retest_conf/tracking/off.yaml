enabled: false
# Saved with the result, for `retest track`.
experiment: ${oc.env:MLFLOW_EXPERIMENT_NAME,retest}
