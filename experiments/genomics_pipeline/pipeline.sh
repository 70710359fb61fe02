#!/usr/bin/env bash
# From reads to variants, for one sample that simulate.py wrote.
#   pipeline.sh INPUTS SAMPLE OUT LEAST_MAPPING_QUALITY
set -euo pipefail
inputs=$1 sample=$2 out=$3 least_quality=$4
genome=$inputs/genome.fa
mkdir -p "$out"

bwa mem -R "@RG\tID:$sample\tSM:$sample" "$genome" "$inputs/${sample}_1.fq" "$inputs/${sample}_2.fq" \
  >"$out/aligned.sam" 2>"$out/bwa.log"
samtools fixmate -m "$out/aligned.sam" "$out/mated.bam"
samtools sort -o "$out/sorted.bam" "$out/mated.bam"
samtools markdup -f "$out/duplicates.txt" "$out/sorted.bam" "$out/marked.bam"
samtools index "$out/marked.bam"
samtools view -C -T "$genome" -o "$out/marked.cram" "$out/marked.bam"
samtools index "$out/marked.cram"
samtools flagstat "$out/marked.bam" >"$out/flagstat.txt"
samtools stats "$out/marked.bam" >"$out/alignment.stats"
samtools coverage -o "$out/coverage.tsv" "$out/marked.bam"

bcftools mpileup -q "$least_quality" -f "$genome" -Ob -o "$out/pileup.bcf" "$out/marked.bam" 2>/dev/null
bcftools call --ploidy 2 -mv -Oz -o "$out/calls.vcf.gz" "$out/pileup.bcf"
bcftools index --tbi "$out/calls.vcf.gz"
bcftools view -i 'QUAL>=20' -Ob -o "$out/filtered.bcf" "$out/calls.vcf.gz"
bcftools index "$out/filtered.bcf"
bcftools stats "$out/filtered.bcf" >"$out/variants.stats"
bcftools consensus -H A -f "$genome" -o "$out/consensus.fa" "$out/filtered.bcf" 2>/dev/null
