"""The further processes that a server starts."""

import subprocess
import sys

PARENT = """
from eqbench.processes import run_in_a_process
run_in_a_process(exec, "import time; print('started', flush=True); time.sleep(60); print('outlived it')")
"""


def test_a_process_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "started\n"
        parent.kill()
        # The pipe stays open for as long as the process lives.
        assert parent.stdout.read() == ""
