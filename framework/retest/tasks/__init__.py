"""The tasks, a module each, with its class as `TASK`. A module is imported only to be run."""

SUMMARIES = {
    "demo": "Run both main jobs on simulated data.",
    "score": "How well do these measurements tell items apart?",
    "rank": "Which pipeline is the most reliable, and which are tied with it?",
    "power": "How many subjects and repeats does a study need?",
    "simulate": "How does a statistic behave as noise grows?",
    "effect": "Do more reliable pipelines say more about a phenotype?",
    "evaluate": "How well could part of a finished matrix predict the rest?",
    "diff": "Which files differ between two output trees?",
    "plan": "How far should each subject be run, within a budget?",
    "execute": "Run a plan under both conditions.",
    "predict": "Fill in the cells that were not computed.",
}
