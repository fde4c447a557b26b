"""The API from outside: the manual's example, and requests generated from the schema."""

import csv
import os
import re
import subprocess
import sys

from tests.installation import write_jsonl
from tests.released.test_released import RELEASES
from tests.servers.test_concurrency import client_for
from tests.support import ROOT, conversation


def owners_token(eqbench):
    eqbench.environment["DJANGO_SUPERUSER_PASSWORD"] = "a long password"
    eqbench.run("createsuperuser", "--username", "ana", "--email", "", "--no-input")
    return eqbench.run("token", "ana", "--new", "script", "--write").strip()


def test_the_manuals_example_runs_until_its_token_is_revoked(eqbench):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/scripting.md").read_text(), re.DOTALL)
    write_jsonl(eqbench.folder / "transcripts.jsonl", [{"id": key, "messages": conversation(key)} for key in "abc"])
    token = owners_token(eqbench)
    with eqbench.serving() as address:
        options = {
            "env": {"SERVER": address, "TOKEN": token},
            "cwd": eqbench.folder,
            "capture_output": True,
            "text": True,
        }
        result = subprocess.run([sys.executable, "-c", example], **options)
        assert "3 new items.\n[('a', 0), ('b', 0)]\n[('c', 0)]" in result.stdout, result.stderr
        assert eqbench.run("token", "ana") == "1  script: reads and changes all studies, with no end\n"
        eqbench.run("token", "ana", "--revoke", 1)
        assert subprocess.run([sys.executable, "-c", example], **options).stderr == "This token is not valid.\n"
    with (eqbench.folder / "gold.csv").open() as gold:
        assert [row["value"] for row in csv.DictReader(gold)] == ["3"] * 18


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(eqbench_on_each_database):
    eqbench = eqbench_on_each_database
    eqbench.run("load", "crowd", RELEASES[-1] / "crowd.zip")
    eqbench.run("create", "plain", "--rubric", "empathy")
    eqbench.run("load", "plain", write_jsonl(eqbench.folder / "t.jsonl", [{"messages": conversation("Hi")}]))
    token, [link] = owners_token(eqbench), eqbench.invite("plain")
    unthrottled = "from eqbench import cli, limits; limits.TOKEN_REQUESTS_A_MINUTE = 10**9; cli.main()"
    eqbench.command = [sys.executable, "-c", unthrottled]
    with eqbench.serving() as address, client_for(address, link) as rater:
        # Real names and ids, or nearly every request would end at a 404.
        known = {"name": "crowd", "study": "plain", "number": 1, "which": "profiles", "what": "gold"}
        known |= {"assignment_id": rater.post("assignments/").json()["id"]}
        settings = "[parameters]\n" + "".join(f'"path.{name}" = {value!r}\n' for name, value in known.items())
        (eqbench.folder / "schemathesis.toml").write_text(settings)
        for secret, tags in ((token, "--exclude-tag-regex"), (link["token"], "--include-tag-regex")):
            command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/api/schema.json"]
            command += ["--header", f"Authorization: Bearer {secret}", tags, "rating|chat", "--seed", "1"]
            command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"]
            command += ["--max-examples", os.environ.get("EQBENCH_TEST_EXAMPLES", "10"), "--request-timeout", "60"]
            result = subprocess.run(command, cwd=eqbench.folder, capture_output=True, text=True)
            assert (result.returncode, "passed" in result.stdout) == (0, True), result.stdout + result.stderr
    assert "Too Many Requests" not in eqbench.log.read_text()
