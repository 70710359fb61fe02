"""The libraries' own test files equal themselves, and differ after one value is edited."""

import shutil
from copy import deepcopy
from pathlib import Path

import h5py
import matplotlib
import nibabel as nib
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pypdf
import pysam
import pytest
import scipy.io
from PIL import Image
from scipy.sparse import issparse

from trees.samples import judge

pytestmark = pytest.mark.filterwarnings("ignore")


def bump(array):
    """Change one value in place, however deep it lies. False if there is none."""
    if issparse(array):
        array = array.data
    if not isinstance(array, np.ndarray) or not array.size:
        return False
    if array.dtype.names:
        return any(bump(array[name]) for name in array.dtype.names)
    at = (0,) * array.ndim
    if isinstance(value := array[at], str | bytes):
        array[at] = ("Z" if isinstance(value, str) else b"Z") + value[1:]
    elif array.dtype.hasobject:
        return any(bump(item) for item in array.flat)
    else:
        array[at] = 0 if value else 1
    return True


# Each of these writes the file again through its library, with or without an edit.


def image(source, target, edit):
    loaded = nib.load(source)
    if isinstance(loaded, nib.GiftiImage):
        loaded.darrays[0].data = data = np.array(loaded.darrays[0].data)
        loaded.darrays[0].encoding = 3
    else:
        data = np.array(loaded.dataobj)
        loaded = type(loaded)(
            data,
            header=loaded.header,
            **({} if "dconn" in source.name else {"affine": loaded.affine}),
        )
    if edit:
        bump(data)
    loaded.to_filename(target)


def matlab(source, target, edit):
    variables = {k: v for k, v in scipy.io.loadmat(source).items() if not k.startswith("__")}
    variables = deepcopy(variables)  # SciPy's smallest arrays share memory with Python's bytes
    if edit and not any(map(bump, variables.values())):
        variables["x"] = 1
    scipy.io.savemat(target, variables, long_field_names=True)


def hdf5(source, target, edit):
    shutil.copyfile(source, target)
    with h5py.File(target, "r+") as file:
        names = []
        file.visit(names.append)
        dataset = next(file[name] for name in names if isinstance(file[name], h5py.Dataset))
        if edit and bump(data := np.array(dataset[...])):
            dataset[...] = data


def parquet(source, target, edit):
    table = pq.read_table(source)
    data = table.column(0).to_numpy().copy()
    if edit:
        bump(data)
    pq.write_table(table.set_column(0, table.field(0), pa.array(data)), target)


def png(source, target, edit):
    data = np.array(Image.open(source).convert("RGBA"))
    if edit:
        bump(data)
    Image.fromarray(data).save(target)


def svg(source, target, edit):
    target.write_text(source.read_text().replace(' d="M', ' d="M1' if edit else ' d="M', 1))


def pdf(source, target, edit):
    writer = pypdf.PdfWriter(clone_from=source)
    content = writer.pages[0].get_contents()
    content.set_data(content.get_data().replace(b"1", b"2" if edit else b"1", 1))
    writer.pages[0].replace_contents(content)
    writer.write(target)


def sam(source, target, edit):
    with (
        pysam.AlignmentFile(source) as file,
        pysam.AlignmentFile(target, "wb", template=file) as to,
    ):
        for number, read in enumerate(file):
            read.mapping_quality += edit and number == 0
            to.write(read)


def files(module, pattern):
    return sorted(Path(module.__file__).parent.glob(pattern))


# Damaged on purpose, or holding what SciPy cannot write.
UNUSUAL = (
    "corrupted",
    "malformed",
    "bad_",
    "debigged",
    "func",
    "parabola",
    "sqr",
    "hdf5",
    "object",
    "broken",
    "test_empty_struct",
)
SOURCES = [
    *((image, p) for end in ("nii", "nii.gz", "mgz") for p in files(nib, f"tests/data/*.{end}")),
    *((image, p) for p in files(nib, "gifti/tests/data/*.gii") if "external" not in p.name),
    *(
        (matlab, p)
        for p in files(scipy.io, "matlab/tests/data/*.mat")
        if not any(word in p.name for word in UNUSUAL)
    ),
    *((hdf5, p) for p in files(h5py, "tests/data_files/*.h5") + files(scipy.io, "**/*hdf5*.mat")),
    *((parquet, p) for p in files(pa, "tests/data/parquet/*.parquet")),
    *(
        (edit, p)
        for edit in (png, svg, pdf)
        for p in files(matplotlib, f"mpl-data/images/h*.{edit.__name__}")
    ),
    *((sam, p) for p in Path("/usr/share/doc/samtools/examples").glob("toy.sam")),
]


@pytest.mark.parametrize(("write", "source"), SOURCES, ids=[path.name for _, path in SOURCES])
def test_a_public_file(tmp_path, write, source):
    copy, plain, edited = (tmp_path / name / source.name for name in ("copy", "plain", "edited"))
    for path in (copy, plain, edited):
        path.parent.mkdir()
    shutil.copyfile(source, copy)
    write(source, plain, False)
    write(source, edited, True)
    assert judge(source, copy) == "same"
    assert judge(plain, edited) != "same"
    assert judge(source, edited) != "same"
