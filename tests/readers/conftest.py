import pytest

from retest.io import ReadOptions, read_measurements


@pytest.fixture
def write(tmp_path):
    """`write(name, text)` saves a file under `tmp_path` and returns its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def cases(data):
    """The folder of inputs with known answers."""
    return data.parent / "cases"


@pytest.fixture
def read():
    def measurements(
        path, covariates=(), precomputed=False, strings=False, categories=False, **options
    ):
        return read_measurements(
            path,
            ReadOptions(**options),
            covariates=covariates,
            precomputed=precomputed,
            strings=strings,
            categories=categories,
        )

    return measurements
