"""The command as a process: first use, the server, and an installed wheel."""

import json
import os
import re
import site
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.installation import Installation
from tests.support import ROOT

COMMANDS = [
    "demo",
    "create",
    "load",
    "chat",
    "predict",
    "profile",
    "invite",
    "serve",
    "report",
    "export",
    "audit",
    "worker",
    "generate",
    "judge",
    "runs",
    "split",
    "pair",
    "leaderboard",
    "plan",
]


def test_each_command_has_help(eqbench):
    overview = eqbench.run("--help")
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        text = eqbench.run(command, "--help")
        assert text.startswith(f"usage: eqbench {command}")
        assert "--pythonpath" not in text


@pytest.mark.first_use
def test_first_use_makes_a_private_secret_even_when_commands_race(eqbench_on_each_database):
    eqbench = eqbench_on_each_database
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: eqbench.run("create", name, "--rubric", "empathy"), "abc"))
    secret = eqbench.folder / "home/secret_key"
    assert len(secret.read_text()) > 50
    assert os.name == "nt" or secret.stat().st_mode & 0o077 == 0
    assert "There are: a, b, c." in eqbench.attempt("report", "d").stderr


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"EQBENCH_DEBUG": "ture"}, "EQBENCH_DEBUG must be true or false"),
        ({"EQBENCH_URL": "example.org"}, "EQBENCH_URL must look like"),
        ({"DATABASE_URL": "mysql://me:hunter2@localhost/x"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": "sqlite:///no/such/folder/db"}, "The database cannot be used"),
        ({}, "There is no study"),
    ],
)
def test_a_refusal_is_one_line_on_standard_error(tmp_path, environment, message):
    result = Installation(tmp_path, **environment).attempt("report", "x")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


def test_the_server_hides_its_insides(eqbench):
    eqbench.run("create", "s", "--rubric", "empathy")
    with eqbench.serving() as address:
        [link] = eqbench.invite("s")
        assert address.startswith("http://127.0.0.1:")
        assert httpx.get(f"{address}/healthz").json() == {"status": "ok"}
        missing = httpx.get(f"{link['link']}nothing")
        assert (missing.status_code, "URLconf" in missing.text) == (404, False)
        assert "default-src 'self'" in httpx.get(link["link"]).headers["Content-Security-Policy"]
        assert httpx.get(f"{address}/healthz", headers={"Host": "other.example"}).status_code == 400
        assert "Cannot listen" in eqbench.attempt("serve", "--port", address.split(":")[-1]).stderr
    assert "/rate/[token]/nothing" in eqbench.log.read_text()
    assert link["token"] not in eqbench.log.read_text()


def test_the_wheel_serves_the_demo_without_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # With -S, the editable install that points at the checkout is not loaded.
    path = os.pathsep.join([str(tmp_path / "site"), *site.getsitepackages()])
    eqbench = Installation(tmp_path, [sys.executable, "-S", "-m", "eqbench"], PYTHONPATH=path)
    with (
        eqbench.serving("demo") as address,
        httpx.Client(base_url=address, follow_redirects=True, timeout=60) as browser,
    ):
        printed = "".join(eqbench.process.stdout.readline() for _ in range(6))
        link, report, name, password = re.findall(r"(?:Rate|Report|Name|Password): +(\S+)", printed)
        assets = re.findall(r'"(/static/[^"]+)"', browser.get(link).raise_for_status().text)
        assert [browser.get(asset).status_code for asset in assets] == [200] * 5
        form = browser.get(report)
        fields = {"username": name, "password": password, "csrfmiddlewaretoken": browser.cookies["eqbench_csrf"]}
        assert "Simulated data" in browser.post(form.url, data=fields).text


@pytest.mark.first_use
def test_audit_needs_no_data_folder_and_can_be_a_gate(eqbench):
    rows = [f"c{n},{1 + n % 5},{1 + n % 5},{1 + n % 5},{6 + n % 5}\n" for n in range(40)]
    (eqbench.folder / "r.csv").write_text("ID,a,b,good,high\n" + "".join(rows))
    audit = ["audit", "r.csv", "--item-column", "id", "--scale", "1-10", "--judge", "good", "--fail-unless"]
    assert "good is validated" in eqbench.run(*audit, "validated", "--ignore-column", "high")
    failed = eqbench.attempt(*audit, "validated", "--judge", "high", "--json", "--html", "r.html")
    assert (failed.returncode, "not met by high on score (ranks_only)" in failed.stderr) == (1, True)
    assert json.loads(failed.stdout)["dimensions"]["score"]["judges"]["high"]["bias"]["value"] == 5
    assert eqbench.run(*audit, "ranks_only", "--judge", "high", "--latex").startswith("% Needs")
    assert sorted(path.name for path in eqbench.folder.iterdir()) == ["r.csv", "r.html"]
