import os
import subprocess
import sys

import psutil
import pytest

from retest.utils.processes import on_workers

ORPHANING = """
import os, time
from retest.utils.processes import process_pool

pool = process_pool(1, fork={})
print(pool.submit(os.getpid).result(), flush=True)
time.sleep(60)
"""


def test_answers_keep_their_order_and_workers_are_kept_for_the_next_call():
    assert list(on_workers(abs, range(-300, 0), 2)) == list(range(300, 0, -1))
    started = {child.pid for child in psutil.Process().children()}
    assert set(on_workers(lambda _: os.getpid(), range(4), 2)) <= started


@pytest.mark.parametrize("fork", [True, False])
def test_a_worker_ends_when_its_parent_is_killed(fork):
    command = [sys.executable, "-c", ORPHANING.format(fork)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        assert parent.communicate(timeout=30)[0] == b""  # the worker holds the pipe until it ends
