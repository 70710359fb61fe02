"""Every import, argument and option that the released manual shows. They must keep working."""

import inspect
import re
from importlib import import_module

import retest
from retest.app.cli import main

IMPORTS = {
    "retest": (
        "score permutation_test compare rank sample predict evaluate component register "
        "InputError NotApplicableError"
    ),
    "retest.interfaces": (
        "Budget Component Design Distance Sampler Statistic hookimpl Transform Tester "
        "Outcome Factorizer Simulation Reader Graph Cells Comparator Difference"
    ),
    "retest.io": "ReadOptions read_measurements",
    "retest.io.records": "read_record",
    "retest.reliability": "rank_pipelines rank_scores plan_study simulate effect_size",
    "retest.reproducibility": "forecast next_round evaluate_many synthetic_matrix",
    "retest.reproducibility.diff": "diff_trees",
    "retest.reproducibility.execute": "execute_plan",
    "retest.reproducibility.verdicts": "predict_files",
    "retest.testing": (
        "check_statistic check_distance check_transform check_tester check_sampler "
        "check_factorizer check_simulation check_reader check_comparator"
    ),
}
ARGUMENTS = {
    "score": (
        "X items statistic distance transform sessions strata confidence_level "
        "n_resamples rng tester"
    ),
    "permutation_test": (
        "X items n_resamples rng statistic distance transform sessions strata tester"
    ),
    "compare": (
        "X_a X_b items tester alternative statistic distance transform sessions strata "
        "confidence_level n_resamples rng"
    ),
    "rank": (
        "pipelines items statistic distance transform sessions strata tester "
        "confidence_level n_resamples rng"
    ),
    "sample": "shape ratio sampler costs rng",
    "predict": "known factorizer rng",
    "evaluate": "matrix ratio sampler factorizer costs mask rng",
    "rank_pipelines": "pipelines statistic tester confidence_level n_resamples rng",
    "rank_scores": "table value stages pipeline study weight confidence_level",
    "plan_study": (
        "pilot items reliability dimensions n_items n_repeats width threshold power "
        "cost_per_item cost_per_repeat statistic distance transform sessions strata "
        "confidence_level rng"
    ),
    "simulate": (
        "simulation statistics noise repetitions n_resamples tester alpha distance transform rng"
    ),
    "effect_size": "pipelines phenotypes statistics rng",
    "forecast": "known factorizer rng",
    "next_round": "known ratio sampler costs done rng",
    "evaluate_many": "matrix ratios samplers factorizers repetitions costs rng",
    "synthetic_matrix": "n_types shape blocks shuffle noise rng",
}
READING = (
    "item session strata exclude include missing feature value session_columns "
    "transpose id pattern metadata join loose_ids part decimal reader files content "
    "nodes directed mask detrend confounds confound_columns global_signal band_pass "
    "tr windows"
)
OPTIONS = {
    "demo": "seed",
    "score": "seed statistic distance transform tester n_resamples confidence_level",
    "rank": (
        "seed transform distance study layout statistic tester n_resamples "
        "confidence_level scores pipeline stages weight"
    ),
    "power": (
        "seed reliability dimensions width threshold power cost_per_item cost_per_repeat "
        "n_items n_repeats statistic distance transform confidence_level"
    ),
    "simulate": (
        "seed simulation statistic distance transform tester noise repetitions n_resamples"
    ),
    "effect": "seed transform distance study layout phenotype categorical statistic",
    "evaluate": "seed ratio sampler factorizer repetitions costs known",
    "diff": "seed level measure atol rtol exclude comparator order",
    "plan": "seed subjects sizes ratio sampler costs order resumable pilots",
    "execute": (
        "seed level measure atol rtol exclude comparator command_b conditions resumable "
        "pilots timeout grace"
    ),
    "predict": "seed subjects sizes factorizer",
}
COMPONENTS = {
    "statistic": (
        "dbicc dcorr.biased disco discriminability.drop_singletons fingerprint.method "
        "hsic.kernel.bandwidth.biased i2c2.two_way icc.model.average.summary "
        "mmd.bandwidth.biased picc"
    ),
    "distance": (
        "correlation cosine dice edit.normalised euclidean sqeuclidean geodesic.ridge "
        "hamming jaccard manhattan precomputed spearman"
    ),
    "transform": (
        "bin.width center cpm log.offset minmax minmax_rows rank.plain rank_features raw "
        "remove_group_means.by unit unit_variance zscore zscore_rows"
    ),
    "tester": "convex_combination.variant paired_jackknife permutation",
    "sampler": (
        "adaptive.rounds complete_columns complete_rows random_subjects random_unreal "
        "rfnt_l rfnt_s rfnu"
    ),
    "factorizer": (
        "als.factors.regularization.iterations.biases biases_only dummy file_majority "
        "nonnegative_als.factors.regularization.iterations.biases propagation"
    ),
    "simulation": (
        "gaussian.repeats.items cross.repeats.tilt ball_circle.repeats xor.repeats.blur "
        "no_signal.repeats.items"
    ),
    "reader": "text.separator excel parquet numpy matlab h5ad nifti graphml.weight",
    "comparator": "bytes json.max_megabytes mgh nifti npy npz text vcf",
}


def test_the_released_names_are_all_there(capsys):
    found = {
        name: getattr(import_module(module), name)
        for module, names in IMPORTS.items()
        for name in names.split()
    }
    for name, arguments in ARGUMENTS.items():
        parameters = list(inspect.signature(found[name]).parameters)
        assert set(arguments.split()) <= set(parameters), name
        assert parameters[0] == arguments.split()[0], name
    for kind, components in COMPONENTS.items():
        for name, *parameters in (word.split(".") for word in components.split()):
            assert set(parameters) <= retest.component(kind, name).parameters.keys(), name
    for task, options in OPTIONS.items():
        reading = READING if task in ("score", "rank", "power", "effect") else ""
        assert main([task, "--help"]) == 0
        listed = re.findall(r"^  (\w+)=", capsys.readouterr().out, re.MULTILINE)
        assert set(f"{options} {reading} out report tracking".split()) <= set(listed), task
    for command in ("experiment", "plugins", "report", "track", "ui"):
        assert main([command, "--help"]) == 0
