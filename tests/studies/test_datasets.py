import re
import shutil
import threading
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from retest import InputError
from retest.app.cli import main
from retest.io import published
from retest.io.published import catalogue
from retest_studies import datasets
from retest_studies.verdicts import Claim, verdict

NAME = "rnaseq_ipsc_tung/annotation-bulk.txt"
(VOICES,) = published.matching("uci_parkinson_replicated/*")


@dataclass(frozen=True, kw_only=True)
class Study(datasets.DataStudy):
    name, subject = "study.x", "y"

    def run(self, context):
        raise NotImplementedError


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def publish(tmp_path, monkeypatch, data):
    """Puts files on a server on loopback, under their repository and commit."""
    origin = tmp_path / "origin"

    def put(pattern):
        for name in published.matching(pattern):
            path = origin / published.url(name).removeprefix(catalogue.HOST + "/")
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data / name, path)
        return path

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=origin)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(catalogue, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("RETEST_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield put
        server.shutdown()


def saved():
    return sorted(path.name for path in Path("data").rglob("*") if path.is_file())


def test_fetched_graphs_can_be_ranked(publish, cli):
    publish("corr_connectomes/*")
    assert main(["fetch", "corr_connectomes"]) == 0
    run = cli("rank", *Path("data/corr_connectomes").glob("*/KKI2009"))
    assert "0.8726" in run.stdout


def test_rows_that_the_origin_repeats_are_kept_once(publish, data):
    once = (data / VOICES).read_bytes()
    publish(VOICES).write_bytes(once + once.partition(b"\n")[2])
    assert main(["fetch", "uci_parkinson_replicated", "out=my data"]) == 0
    assert Path("my data", VOICES).read_bytes() == once


def test_a_failed_fetch_carries_on(publish, capsys):
    first = publish(NAME)
    assert main(["fetch", "rnaseq_ipsc_tung"]) == 2
    assert "404" in capsys.readouterr().err
    assert saved() == ["annotation-bulk.txt"]
    first.unlink()
    publish("rnaseq_ipsc_tung/reads*")
    assert main(["fetch", "rnaseq_ipsc_tung"]) == 0
    assert re.search(r"(?s)2 files checked, 1 downloaded.*Tung et al", capsys.readouterr().out)


def test_a_changed_origin_is_refused_and_not_kept(publish, capsys):
    publish(VOICES).write_text("<html>Sign in</html>")
    assert main(["fetch", "uci_parkinson_replicated"]) == 2
    assert "SHA-256 differs" in capsys.readouterr().err
    assert saved() == []


def test_an_edited_file_is_never_replaced(publish, capsys):
    publish("rnaseq_ipsc_tung/*")
    (mine := Path("data", NAME)).parent.mkdir(parents=True)
    mine.write_text("my notes")
    assert main(["fetch", "rnaseq_ipsc_tung"]) == 2
    assert str(mine) in capsys.readouterr().err
    assert mine.read_text() == "my notes"


def test_the_list_has_every_data_set_with_its_credit(capsys):
    assert main(["fetch"]) == 0
    listed = capsys.readouterr().out
    names = {name.partition("/")[0] for name in published.checksums()}
    assert names == set(published.DATA_SETS) <= set(listed.splitlines())
    assert listed.count("Credit: ") == listed.count("Licence: ") == len(names)
    assert main(["fetch", "hedge_strop"]) == 2
    assert "Did you mean 'hedge_stroop'" in capsys.readouterr().err


def test_each_page_fetches_the_data_that_it_uses(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        text = page.read_text()
        fetched = " ".join(re.findall(r"retest fetch ([a-z][\w ]+)", text)).split()
        used = re.findall(r"(?<![\w/])data/(\w+)/", text)
        assert set(used) <= set(fetched) <= set(published.DATA_SETS), page.name


def test_a_study_caches_its_files_and_mends_a_damaged_cache(publish):
    content = (origin := publish(NAME)).read_bytes()
    Study().file(NAME).write_text("damaged")
    assert Study().file(NAME).read_bytes() == content
    origin.unlink()
    assert Study().file(NAME).read_bytes() == content


def test_every_checksum_matches_the_data_and_has_a_pinned_origin(data):
    assert len(Study(data=data).files("*")) == len(published.checksums())
    assert all(re.search("/[0-9a-f]{40}/", published.url(name)) for name in published.checksums())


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
