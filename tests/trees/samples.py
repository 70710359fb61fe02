"""Small files of each format. A writer takes a path, and keywords for what is to vary."""

import struct
from datetime import datetime

import h5py
import nibabel as nib
import numpy as np
import openpyxl
import pandas as pd
import pysam
import scipy.io
from PIL import Image, PngImagePlugin

from retest.interfaces import Criteria
from retest.reproducibility.diff import Comparison

COMPARISON = Comparison()


def values(value=1.5):
    return np.array([[value, -2.25, 3.5], [4.75, 5.125, -6.5]])


def judge(a, b, **rules):
    """The kind of difference. Order must not matter, and the digests must agree with it."""
    comparator = COMPARISON.comparator_for(str(a))
    criteria = criteria_for(a, b, **rules)
    forth, back = comparator.compare(a, b, criteria), comparator.compare(b, a, criteria)
    assert (forth.n_different, forth.rounding) == (back.n_different, back.rounding)
    if criteria.exact:
        one, other = (comparator.summarize(path, criteria).digest for path in (a, b))
        assert (one != other) == bool(forth)
    return "rounding" if forth.rounding else "changed" if forth else "same"


def difference(a, b, **rules):
    return COMPARISON.comparator_for(str(a)).compare(a, b, criteria_for(a, b, **rules))


def criteria_for(a, b, **rules):
    return Criteria(sizes=True, roots=(str(a.parent), str(b.parent)), **rules)


def pair(folder, name, write, one, other):
    """Two files in two trees. `one` and `other` are keywords for `write`, or else the content."""
    paths = [folder / side / name for side in ("old", "newer")]
    for path, given in zip(paths, (one, other), strict=True):
        path.parent.mkdir(exist_ok=True)
        if write:
            write(path, **given)
        else:
            data = given if isinstance(given, bytes) else given.encode()
            path.write_bytes(data.replace(b"ROOT", bytes(path.parent)))
    return paths


def reads(path, value=30, run=1, sample="s", tag=0.25, ties=1, level=6):
    reference = path.parent / "genome.fa"
    reference.write_text(">c\n" + "ACGT" * 50 + "\n")
    header = {
        "HD": {"VN": f"1.{run}", "SO": "coordinate"},
        "SQ": [{"SN": "c", "LN": 200, "UR": str(reference)}],
        "RG": [{"ID": "g", "SM": sample}],
        "PG": [{"ID": "aligner", "VN": str(run), "CL": f"aligner -o {path}"}],
    }
    mode = {".sam": "w", ".bam": "wb", ".cram": "wc"}[path.suffix]
    options = {"format_options": [b"level=%d" % level], "reference_filename": str(reference)}
    with pysam.AlignmentFile(path, mode, header=header, **options) as file:
        for name, start, quality in [*[("p", 1, 9), ("q", 1, 9)][::ties], ("r", 5, value)]:
            tags = "\t".join([f"de:f:{tag!r}", "XS:i:1"][::ties])
            line = f"{name}\t0\tc\t{start}\t{quality}\t4M\t*\t0\t0\tACGT\tIIII\t{tags}"
            file.write(pysam.AlignedSegment.fromstring(line, file.header))


def indexed_reads(path, value=30, run=1, **options):
    data = path.with_suffix("")
    reads(data, run=run, level=run, **options)
    if value != 30:  # one read fewer
        with pysam.AlignmentFile(data) as file:
            kept, header = list(file.fetch(until_eof=True))[:-1], file.header
        with pysam.AlignmentFile(data, f"w{data.suffix[1]}", header=header) as file:
            for read in kept:
                file.write(read)
    pysam.index(*["-c"] * (path.suffix == ".csi"), str(data))


def calls(path, value=50, run=1, length=9000, positions=(100, 200), changed=(), depth=7):
    head = [
        "fileformat=VCFv4.2",
        f"bcftoolsVersion=1.{run}",
        f"reference=file:///genomes{run}/g.fa",
        f"startTime=Mon Mar  {run} 10:00:00 2024",
        f'VEP="v11{run}" time="2024-03-0{run}"',
        f"contig=<ID=c,length={length}>",
        'INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">',
        'FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    ]
    lines = [f"##{line}" for line in head]
    lines += ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS"]
    lines += [
        f"c\t{at}\t.\tA\tG\t{value}\t.\tDP={depth}\tGT\t{int(at in changed)}/1" for at in positions
    ]
    (plain := path.with_name("plain.vcf")).write_text("\n".join(lines) + "\n")
    if path.suffix == ".vcf":
        plain.replace(path)
        return
    with (
        pysam.VariantFile(plain) as source,
        pysam.VariantFile(
            path, "wb" if path.suffix == ".bcf" else "wz", header=source.header
        ) as to,
    ):
        for record in source:
            to.write(record)


def indexed_calls(path, value=1, run=1):
    calls(path.with_suffix(""), run=run**9, positions=range(1, 2 + (value != 1)))
    pysam.tabix_index(str(path.with_suffix("")), preset="vcf", force=True)


def hdf5(path, value=1.5, run=1, units="mm", label="a", scanned="2020-01-01", link="/g/x"):
    options = {"compression": "gzip", "chunks": (1, 2), "dtype": ">f8"} if run > 1 else {}
    with h5py.File(path, "w", track_order=run > 1) as file:
        file.attrs.update(created=f"2024-03-0{run} 10:00", hostname=f"n{run}", scan_date=scanned)
        file.create_dataset("g/x", data=values(value), track_times=True, **options)
        file["g/x"].attrs["units"] = units
        file["labels"] = [label, "b"]
        file["source"] = np.bytes_(str(path))
        file["link"], file["g/loop"] = h5py.SoftLink(link), file["g"]
        file["references"] = np.array([file["g"].ref], h5py.ref_dtype)


def h5ad(path, value=1.5, run=1, label="a"):
    import anndata
    from scipy.sparse import csr_matrix

    obs = pd.DataFrame({"type": pd.Categorical([label, "b"])}, index=["x", "y"])
    data = anndata.AnnData(csr_matrix(values(value)), obs)
    data.write_h5ad(path, compression="gzip" if run > 1 else None)


def frame(value, label):
    return pd.DataFrame(values(value), columns=list("xyz")).assign(id=[label, "b"]).set_index("id")


def parquet(path, value=1.5, run=1, label="a"):
    table = frame(value, label).iloc[:: 1 if run == 1 else -1]
    table.to_parquet(path, compression="zstd" if run > 1 else None, row_group_size=run)


def excel(path, value=1.5, run=1, label="a", formula="=B2*2"):
    book = openpyxl.Workbook()
    book.properties.created, book.properties.creator = datetime(2024, 3, run), f"user{run}"
    for row in [["id", *"xyz"], *map(list, frame(value, label).itertuples())]:
        book.active.append(row)
    book.create_sheet("sums")["C3"] = formula
    book.save(path)


def matlab(path, value=1.5, run=1, label="a"):
    inner = {"cells": np.array([label, values()], object), "created": f"0{run}-Mar-2024 10:00:00"}
    scipy.io.savemat(path, {"x": values(value), "s": inner}, do_compression=run > 1)
    path.write_bytes(
        f"MATLAB 5.0 MAT-file, run {run}".encode().ljust(116) + path.read_bytes()[116:]
    )


def gifti(path, value=1.5, run=1, side="CortexLeft"):
    encoding = "GIFTI_ENCODING_B64GZ" if run > 1 else "GIFTI_ENCODING_B64BIN"
    array = nib.gifti.GiftiDataArray(values(value).astype("f4"), encoding=encoding)
    meta = {"Date": f"day {run}", "UserName": f"u{run}", "AnatomicalStructurePrimary": side}
    nib.GiftiImage(darrays=[array], meta=nib.gifti.GiftiMetaData(meta)).to_filename(path)


def cifti(path, value=1.5, run=1, label="a"):
    axes = (
        nib.cifti2.ScalarAxis([label, "b"]),
        nib.cifti2.BrainModelAxis.from_mask([1, 1, 1], "cortex_left"),
    )
    image = nib.Cifti2Image(values(value), axes)
    told = {"WorkingDirectory": "/work" * run**3, "Provenance": f"wb_command -x {run}"}
    image.header.matrix.metadata = nib.cifti2.Cifti2MetaData(told)
    image.to_filename(path)


def nifti(path, value=1.5, run=1, label="a", shift=0):
    header = nib.Nifti1Header(endianness="<" if run == 1 else ">")
    image = nib.Nifti1Image(values(value), np.eye(4) + shift * np.eye(4, k=3), header, dtype="f8")
    image.header["cal_max"] = value + run
    entries = {"WorkingDirectory": "/work" * run**3, "Palette": label}
    xml = "".join(f"<MD><Name>{k}</Name><Value>{v}</Value></MD>" for k, v in entries.items())
    xml = f"<CaretExtension><MetaData>{xml}</MetaData></CaretExtension>"
    image.header.extensions.append(nib.nifti1.Nifti1Extension(30, xml.encode()))
    image.to_filename(path)


def analyze(path, value=1.5, run=1, size=1):
    header = nib.AnalyzeHeader(endianness="<" if run == 1 else ">")
    header["descrip"] = header["exp_date"] = f"day {run}"
    nib.AnalyzeImage(
        values(value)[..., None], np.diag([size, 1, 1, 1]), header, dtype="f8"
    ).to_filename(path)


def colour_table(run, label):
    def counted(text):
        return struct.pack(">i", len(text) + 1) + text.encode() + b"\0"

    source = counted("/opt" * run + "/colours.txt")
    return (
        struct.pack(">3i", 1, -2, 1)
        + source
        + struct.pack(">2i", 1, 0)
        + counted(label)
        + bytes(16)
    )


def mgh(path, value=1.5, run=1, label="a"):
    image = nib.MGHImage(values(value).astype("f4")[..., None], np.eye(4))
    path.write_bytes(image.to_bytes() + colour_table(run, label))


def annotation(path, value=1, run=1, label="a"):
    path.write_bytes(struct.pack(">5i", 2, 0, int(value), 1, 1) + colour_table(run, label))


def surface(path, value=1.5, run=1, face=(0, 1, 2), centre=0):
    volume = {"head": [20], "valid": "1", "filename": f"/run{run}/filled.mgz", "volume": [9, 9, 9]}
    volume |= {key: [centre, 0, 1] for key in ("voxelsize", "xras", "yras", "zras", "cras")}
    points = np.vstack([values(value), [1, 1, 1]])
    nib.freesurfer.write_geometry(path, points, np.array([face]), f"created by u{run}", volume)


def thickness(path, value=1.5, run=1):
    nib.freesurfer.write_morph_data(path, values(value).ravel())
    path.write_bytes(path.read_bytes() + struct.pack(">iq", 3, run) + b"x" * run)


def png(path, value=1, run=1, title="a"):
    told = PngImagePlugin.PngInfo()
    for key, text in {
        "Software": f"v{run}",
        "Creation Time": f"2024-03-0{run}",
        "Title": title,
    }.items():
        told.add_text(key, text)
    image = Image.fromarray(np.array([[value, 9], [9, 9]], "u1"))
    image.convert("RGB" if run > 1 else "L").save(path, pnginfo=told, compress_level=run)


def figure(path, value=1.5, run=1, title="a"):
    from matplotlib.figure import Figure

    drawing = Figure((1, 1))
    axes = drawing.add_axes((0, 0, 1, 1), xticks=[], yticks=[], ylim=(-9, 9))
    axes.plot(values(value)[0], "o-")
    axes.text(0, 0, title)
    date = "CreationDate" if path.suffix == ".pdf" else "Date"
    drawing.savefig(path, metadata={date: datetime(2024, 3, run), "Creator": f"v{run}"})
