"""Per-sample counts, in the folders that their programs make."""

import gzip

import numpy as np
import pytest

from retest import InputError, registry
from retest.testing import check_reader

SAMPLES = ["A_rep1", "A_rep2", "B_rep1", "B_rep2"]
GENES = ["g1", "Mean", "NA", "Total"]
COUNTS = np.array([[10, 20, 15, 45], [1, 2, 0, 3], [7, 9, 8, 24], [5, 5, 5, 15]]) + 1000
TALLIES = ["__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned"]
STAR_TALLIES = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]

# A file's name, the lines above the genes, a gene's line, the lines below, and the other files.
PROGRAMS = {
    "salmon": (
        "{s}/quant.sf",
        ["Name Length EffectiveLength TPM NumReads"],
        "{g} 900 7{n}.5 1{n}.25 {n}.000",
        [],
        ["{s}/aux_info/ambig_info.tsv", "{s}/libParams/flenDist.txt", "{s}/cmd_info.json"],
    ),
    "kallisto": (
        "{s}/abundance.tsv",
        ["target_id length eff_length est_counts tpm"],
        "{g} 900 7{n}.5 {n} 1{n}.25",
        [],
        ["{s}/abundance.h5", "{s}/run_info.json", "{s}/bs_abundance_0.h5"],
    ),
    "RSEM": (
        "{s}.genes.results",
        ["gene_id transcript_id(s) length effective_length expected_count TPM FPKM"],
        "{g} t1 900.5 7{n}.5 {n}.00 1{n}.25 3.5",
        [],
        ["{s}.stat/{s}.cnt"],
    ),
    "featureCounts": (
        "{s}.txt",
        [
            "#~Program:featureCounts~v2;~Command:x",
            "Geneid Chr Start End Strand Length name {s}.bam",
        ],
        "{g} 1 100 200 + 101 ab {n}",
        [],
        ["{s}.txt.summary"],
    ),
    "htseq": ("{s}.counts", [], "{g} {n}", [f"{name} 99" for name in TALLIES], []),
    "htseq with names": ("{s}.tsv", [], "{g} ab {n}", [f"{name}  99" for name in TALLIES], []),
    "old htseq": ("{s}.txt", [], "{g} {n}", ["no_feature 9", "ambiguous 9", "not_aligned 9"], []),
    "STAR": (
        "{s}_ReadsPerGene.out.tab",
        [f"{name} 99 98 97" for name in STAR_TALLIES],
        "{g} {n} 3 2{n}",
        [],
        ["{s}_SJ.out.tab", "{s}_Log.final.out"],
    ),
    "GDC": (
        "{s}.tsv",
        [
            "#~gene-model:~GENCODE~v36",
            "gene_id gene_name unstranded stranded_first stranded_second tpm_unstranded",
            *(f"{name}  99 98 97 " for name in STAR_TALLIES),
        ],
        "{g} ab {n} 3 4 1.5",
        [],
        [],
    ),
}


def save(write, program, change=str, ending=""):
    name, above, line, below, others = PROGRAMS[program]
    for sample, counts in zip(SAMPLES, COUNTS, strict=True):
        genes = [line.format(g=gene, n=n) for gene, n in zip(GENES, counts, strict=True)]
        lines = [*above, *(genes[::-1] if sample == "B_rep1" else genes), *below, ""]
        text = "\n".join(lines).format(s=sample).replace(" ", "\t").replace("~", " ")
        path = write("in/" + name.format(s=sample) + ending, change(text))
        for other in others:
            write("in/" + other.format(s=sample), "1\t2\n3\t4\n")
    return path


SAVED = {
    "as written": (str, ""),
    "gzipped": (lambda text: gzip.compress(text.encode()), ".gz"),
    "on Windows": (lambda text: "\ufeff" + text.replace("\n", "\r\n"), ""),
    "as UTF-16": (lambda text: text.replace("\n", "\r\n").encode("utf-16"), ""),
    "with a title": (lambda text: "Counts of May\n\n" + text.replace("\t", ","), ""),
    "in German": (
        lambda text: text.replace("\t", ";").replace(".25", ",25").replace(".0", ",0"),
        "",
    ),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("program", PROGRAMS)
def test_each_program_gives_its_counts(program, saved, tmp_path, write, read):
    save(write, program, *SAVED[saved])
    found = read(tmp_path / "in")
    assert (list(found.feature_names), found.values.tolist()) == (GENES, COUNTS.tolist())
    assert (list(found.items), list(found.sessions)) == (list("AABB"), list("1212"))
    assert ("tallies" in " ".join(found.notes)) == ("htseq" in program or program in "STAR GDC")


@pytest.mark.parametrize("program", ["salmon", "RSEM", "STAR", "htseq"])
def test_a_sample_sheet_names_the_samples(program, tmp_path, write, read):
    save(write, program)
    rows = "".join(f"{sample},{donor}\n" for sample, donor in zip(SAMPLES, "yyxx", strict=True))
    sheet = write("sheet.csv", "sample,donor\n" + rows)
    assert list(read(tmp_path / "in", metadata=sheet, item="donor").items) == list("yyxx")


@pytest.mark.parametrize(
    ("program", "value", "first"),
    [("salmon", "tpm", 11010.25), ("kallisto", "TPM", 11010.25), ("STAR", "reverse", 21010)],
)
@pytest.mark.parametrize("reader", [None, "text", "counts"])
def test_value_picks_the_column(program, value, first, reader, tmp_path, write, read):
    save(write, program)
    assert read(tmp_path / "in", value=value, reader=reader).values[0, 0] == first
    with pytest.raises(InputError, match=r"^[^\n]*no column 'Reads2'[^\n]*$"):
        read(tmp_path / "in", value="Reads2", reader=reader, missing="drop_measurements")


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_failed_sample_is_never_passed_over(program, tmp_path, write, read):
    save(write, program).write_text("")
    with pytest.raises(InputError, match=r"B_rep2.* is empty"):
        read(tmp_path / "in")


def test_a_sample_without_its_file_is_named(tmp_path, write, read):
    check_reader(registry.component("reader", "counts"), last := save(write, "salmon"))
    last.unlink()
    assert "Took no measurement from 'B_rep2'." in read(tmp_path / "in").notes


def test_genes_and_isoforms_need_a_choice(tmp_path, write, read):
    save(write, "RSEM")
    header = "transcript_id gene_id length effective_length expected_count TPM FPKM IsoPct"
    for sample in SAMPLES:
        write(f"in/{sample}.isoforms.results", f"{header}\nt1 g1 9 8 7 6 5 4\n".replace(" ", "\t"))
    with pytest.raises(InputError, match=r"'\*.genes.results', '\*.isoforms.results'"):
        read(tmp_path / "in")
    assert list(read(tmp_path / "in", files="*.isoforms.results").feature_names) == ["t1"]


@pytest.mark.parametrize(
    "text",
    [
        "7157\t5\n672\t6\n__no_feature\t9\n",
        "\tsample.bam\na\t5\nb\t6\n__no_feature\t9\n",
        "__ambiguous\t8\n__no_feature\t9\na\t5\nb\t6\n",
        "ген\t5.0\t\n  \nb\t6.0\t\n__no_feature\t9.0\t\n",
    ],
)
def test_tallies_are_found_in_any_list_of_counts(text, write, read):
    assert read(write("in/a_rep1.txt", text).parent).values.tolist() == [[5, 6]]


def test_a_name_alone_makes_no_format(tmp_path, write, read):
    for sample in SAMPLES:
        write(f"{sample}_htseq.txt", "clear\t1\nambiguous\t2\n")
    assert list(read(tmp_path).feature_names) == ["clear", "ambiguous"]
