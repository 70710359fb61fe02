# What every command starts from. The groups of components are generated from the registry.
defaults:
  - _self_
  - tracking: mlflow
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: null
report: true

hydra:
  # Results go to `out`; Hydra's own folders and logs would only repeat them.
  output_subdir: null
  job:
    name: retest
    chdir: false
  sweep:
    subdir: .
