# The root of every job's config. The `task` group and a group per kind of component are
# generated from the task classes and the plugin registry.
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
  sweeper:
    # Jobs in one Slurm array. The cluster's own limit applies if it is lower.
    max_batch_size: 1000
