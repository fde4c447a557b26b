"""What a command imports and sets before it starts work, which is most of the time that a small one takes."""

import json
import subprocess
import sys

from django.db.migrations.loader import MigrationLoader

from eqbench.console.management.migrating import migrations_on_disk
from tests.installation import python, write_jsonl

NEVER_NEEDED = {"celery", "drf_spectacular", "httpx2", "matplotlib", "openai", "openpyxl", "psycopg", "scipy.optimize"}
RUBRIC = """
title = "Warmth"
instructions = "Rate the replies."
dimensions = [{ key = "warmth", name = "Warmth", question = "How warm?", scale = { min = 1, max = 5 } }]
"""
RUN_AND_TELL = """
import gc, json, os, sys
from eqbench.cli import main
main()
print(json.dumps({"modules": list(sys.modules), "threads": os.environ["OMP_NUM_THREADS"], "gc": gc.isenabled()}))
"""


def after(eqbench, *arguments, **environment):
    inherited = {name: value for name, value in eqbench.environment.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", RUN_AND_TELL, *arguments]
    done = subprocess.run(command, env=inherited | environment, cwd=eqbench.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_a_command_imports_no_large_library_that_it_does_not_use(eqbench):
    messages = [{"role": "user", "content": "I feel low."}, {"role": "assistant", "content": "Tell me more."}]
    write_jsonl(eqbench.folder / "c.jsonl", [{"id": f"c{n}", "messages": messages} for n in range(6)])
    rows = [f"c{n},{rater},warmth,{1 + n % 5}\n" for n in range(6) for rater in ("ana,human", "bo,human", "j,judge")]
    (eqbench.folder / "r.csv").write_text("item,rater,kind,dimension,value\n" + "".join(rows))
    (eqbench.folder / "rubric.toml").write_text(RUBRIC)
    eqbench.run("create", "s", "--rubric", "rubric.toml")

    load = after(eqbench, "load", "s", "c.jsonl", "r.csv")
    assert not {*NEVER_NEEDED, "numpy", "eqbench.studies.migrations.0001_initial"} & {*load["modules"]}
    report = after(eqbench, "report", "s", "--html", "r.html")
    for_other_jobs = {"eqbench.studies.readers.sources", "eqbench.reports.paper", "eqbench.reports.rounds"}
    assert not (NEVER_NEEDED | for_other_jobs) & {*report["modules"]}
    audit = after(eqbench, "audit", "r.csv", "--json", OMP_NUM_THREADS="3")
    assert not {*NEVER_NEEDED, "eqbench.studies.models"} & {*audit["modules"]}
    assert (load["threads"], report["threads"], audit["threads"]) == ("1", "1", "3")
    assert (load["gc"], report["gc"], audit["gc"]) == (True, True, True)


def test_a_program_that_imports_eqbench_keeps_its_threads_and_its_collector(tmp_path):
    state = "(os.environ.get('OMP_NUM_THREADS'), gc.get_threshold())"
    code = f"import gc, os; before = {state}; from eqbench import audit; print(before == {state})"
    assert python(code, tmp_path) == "True\n"


def test_the_migrations_that_a_command_looks_for_are_those_that_django_finds():
    assert migrations_on_disk() == set(MigrationLoader(None).disk_migrations)
