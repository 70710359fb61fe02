import re
import shutil
import threading
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from retest import InputError
from retest_studies import datasets
from retest_studies.verdicts import Claim, verdict

NAME = "rnaseq_ipsc_tung/annotation-bulk.txt"


@dataclass(frozen=True, kw_only=True)
class Study(datasets.DataStudy):
    name, subject = "study.x", "y"

    def run(self, context):
        raise NotImplementedError


@pytest.fixture
def published(tmp_path, monkeypatch, data):
    """The file as a server on loopback holds it, under its repository and commit."""
    path = tmp_path / "origin" / datasets.url(NAME).removeprefix(datasets.HOST + "/")
    path.parent.mkdir(parents=True)
    shutil.copyfile(data / NAME, path)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "origin")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(datasets, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("RETEST_CACHE", str(tmp_path / "cache"))
        yield path
        server.shutdown()


def test_a_download_is_cached_and_a_damaged_cache_is_mended(published):
    content = published.read_bytes()
    Study().file(NAME).write_text("damaged")
    assert Study().file(NAME).read_bytes() == content
    published.unlink()
    assert Study().file(NAME).read_bytes() == content


def test_a_changed_origin_is_refused_and_not_kept(published, tmp_path):
    published.write_text("changed")
    with pytest.raises(InputError, match=r"(?s)SHA256.*data=FOLDER"):
        Study().file(NAME)
    assert not (tmp_path / "cache" / NAME).exists()


def test_a_missing_origin_names_the_cure(published):
    published.unlink()
    with pytest.raises(InputError, match=r"(?s)404.*data=FOLDER"):
        Study().file(NAME)


def test_every_checksum_matches_the_data_and_has_a_pinned_origin(data):
    assert len(Study(data=data).files("*")) == len(datasets.checksums())
    assert all(re.search("/[0-9a-f]{40}/", datasets.url(name)) for name in datasets.checksums())


def test_a_named_folder_must_hold_the_published_file(tmp_path):
    with pytest.raises(InputError, match="is missing"):
        Study(data=tmp_path).file(NAME)
    (tmp_path / NAME).parent.mkdir()
    (tmp_path / NAME).write_text("other")
    with pytest.raises(InputError, match="SHA-256 differs"):
        Study(data=tmp_path).file(NAME)


def test_only_the_files_that_a_study_reads_are_hashed(tmp_path):
    study = Study(data=tmp_path)
    before = study.sources()
    (tmp_path / "notes.txt").write_text("unrelated")
    assert study.sources() == before
    (tmp_path / "reproducibility_matrices").mkdir()
    (tmp_path / "reproducibility_matrices/published_means.csv").write_text("x")
    assert study.sources().keys() - before.keys() == {"published_means.csv"}


def test_verdicts_are_counted():
    checks = [(True, True), (True, False), (False,), (), (True,)]
    record = Study().record([Claim("", "", "", verdict(*each)) for each in checks])
    assert record.figures == {"holds": 2, "partly_holds": 1, "does_not_hold": 1, "not_tested": 1}
    assert list(record.tables["verdicts"]) == ["claim", "published", "ours", "verdict"]
