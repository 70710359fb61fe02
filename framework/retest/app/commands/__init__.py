"""The commands, a module each with `main(arguments) -> exit status`. `task` runs any task."""

COMMANDS = {
    "experiment": "Run a paper's study, your own YAML file, or a saved result again.",
    "fetch": "Download the public data that the manual uses, or list them.",
    "plugins": "List every method, and the package that it came from.",
    "report": "Rebuild a report from saved results.",
    "track": "Log saved results in MLflow.",
    "ui": "Open MLflow's page on the tracked runs.",
}
