"""From a command line and experiment files, through Hydra, to the config of each job."""
