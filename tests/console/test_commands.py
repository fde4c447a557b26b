import json
import re
import sys

import pytest
from django.core.management import CommandError

from eqbench import cli
from eqbench.studies.plan.lifecycle import find_study
from tests.console.callers import run
from tests.installation import write_jsonl
from tests.support import conversation, make_study

pytestmark = pytest.mark.django_db


def test_create_stores_the_plan():
    run("create", "a", "--rubric=empathy", "--ratings-per-item=5", "--human-sample=9", "--margin=0.05", "--seed=3")
    study = find_study("a")
    assert (study.ratings_per_item, study.human_sample, study.analysis.thresholds.margin, study.seed) == (5, 9, 0.05, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("create pilot --rubric empathy", "exists already"),
        ("create a/b --rubric empathy", "letters, digits"),
        ("create a --rubric empathy --ratings-per-item 0", "from 1 to 1,000, not 0"),
        ("create a --rubric empathy --human-sample 0", "human sample"),
        ("create a --rubric empathy --floor nan", "floor"),
        ("load pilot missing.csv", "missing.csv: No such file.*Nothing was loaded"),
        ("report pilots", "no study named 'pilots'. There are: pilot"),
        ("invite pilot --count 0", "--count"),
        ("invite pilot --base-url example.org", "https://"),
        ("invite pilot --researcher a/b", "letters, digits"),
        ("export pilot gold -o no/such/folder.csv", "Cannot write"),
        ("serve --port 99999", "Cannot listen"),
    ],
)
def test_refusals(arguments, message):
    make_study()
    with pytest.raises(CommandError, match=message):
        run(*arguments.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report nothing", "There is no study named 'nothing'."),
        ("changepassword nobody", "user 'nobody' does not exist"),
        ("createsuperuser --noinput", "You must use --username with --noinput."),
    ],
)
def test_a_refusal_is_one_line_under_the_programs_name(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["eqbench", *arguments.split()])
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
    monkeypatch.setattr("django.db.connections.close_all", lambda: None)
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    printed = capsys.readouterr()
    assert (stopped.value.code, printed.out, printed.err.count("\n")) == (1, "", 1)
    assert printed.err.startswith(f"eqbench: {message}")


def test_invite_prints_one_private_link_for_each_rater(client):
    make_study()
    links = json.loads(run("invite", "pilot", "--count=2", "--json", "--base-url=https://rate.example.org/"))
    assert len({link["token"] for link in links}) == 2
    assert all(link["link"] == f"https://rate.example.org/rate/{link['token']}/" for link in links)
    assert client.get(re.fullmatch(r"http://[^/]+(\S+)\n", run("invite", "pilot"))[1]).status_code == 200


def test_load_says_what_changed(tmp_path):
    make_study()
    path = write_jsonl(tmp_path / "chats.jsonl", [{"messages": conversation("Hello")}])
    assert [run("load", "pilot", path) for _ in range(2)] == [
        "Loaded 1 new item.\n",
        "Nothing new: the study is unchanged.\n",
    ]


def test_export_takes_its_format_from_the_files_name(tmp_path):
    make_study()
    (tmp_path / "r.csv").write_text("item,rater,kind,dimension,value\nc1,r1,human,warmth,4\n")
    run("load", "pilot", tmp_path / "r.csv")
    (tmp_path / "gold.jsonl").write_text("older")
    run("export", "pilot", "gold", "-o", tmp_path / "gold.jsonl")
    assert json.loads((tmp_path / "gold.jsonl").read_text())["value"] == 4
    assert run("export", "pilot", "ratings").startswith("item,rater,kind,dimension,value,")
