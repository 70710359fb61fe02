"""Write a small genome, indexed, and paired reads of diploid samples.

    python simulate.py FOLDER [--samples 6] [--pairs 1500]

The genome holds a stretch twice. Reads from there map ambiguously, so a least mapping quality
changes what is called.
"""

import argparse
import random
import subprocess
from pathlib import Path

BASES = "ACGT"
COMPLEMENT = str.maketrans(BASES, BASES[::-1])
CHROMOSOME_LENGTH, REPEAT_LENGTH, READ_LENGTH = 8000, 1500, 100
VARIANT_RATE, ERROR_RATE = 0.003, 0.004


def make_genome() -> dict[str, str]:
    rng = random.Random(0)
    first, second = ("".join(rng.choices(BASES, k=CHROMOSOME_LENGTH)) for _ in range(2))
    repeat = first[2000 : 2000 + REPEAT_LENGTH]
    return {"chr1": first, "chr2": second[:4000] + repeat + second[4000 + REPEAT_LENGTH :]}


def mutate(sequence: str, rate: float, rng: random.Random) -> str:
    return "".join(
        rng.choice(BASES.replace(base, "")) if rng.random() < rate else base for base in sequence
    )


def write_reads(folder: Path, sample: str, genome: dict[str, str], n_pairs: int) -> None:
    rng = random.Random(sample)
    haplotypes = [mutate(bases, VARIANT_RATE, rng) for bases in genome.values() for _ in range(2)]
    with (
        (folder / f"{sample}_1.fq").open("w") as forward,
        (folder / f"{sample}_2.fq").open("w") as reverse,
    ):
        for number in range(n_pairs):
            length = round(rng.gauss(300, 25))
            start = rng.randrange(CHROMOSOME_LENGTH - length)
            fragment = rng.choice(haplotypes)[start : start + length]
            strands = fragment, fragment[::-1].translate(COMPLEMENT)
            for file, strand in zip((forward, reverse), strands, strict=True):
                read = mutate(strand[:READ_LENGTH], ERROR_RATE, rng)
                file.write(f"@{sample}.{number}\n{read}\n+\n{'9' * READ_LENGTH}\n")


def simulate(folder: Path, n_samples: int, n_pairs: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    genome, reference = make_genome(), folder / "genome.fa"
    reference.write_text("".join(f">{name}\n{bases}\n" for name, bases in genome.items()))
    for indexer in (["bwa", "index"], ["samtools", "faidx"]):
        subprocess.run([*indexer, reference], check=True, capture_output=True)
    samples = [f"sample{number:02}" for number in range(1, n_samples + 1)]
    for sample in samples:
        write_reads(folder, sample, genome, n_pairs)
    (folder / "samples.txt").write_text("".join(f"{sample}\n" for sample in samples))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--pairs", type=int, default=1500)
    options = parser.parse_args()
    simulate(options.folder, options.samples, options.pairs)
