# The experiment's name is still saved with the result, for `retest track`.
defaults: [mlflow, _self_]
enabled: false
