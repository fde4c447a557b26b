"""What a load says while it runs, in a terminal, in a pipe and on the upload page."""

import io
import json
import re

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client

from eqbench.console.pages import upload
from eqbench.studies.loading import progress
from tests.loads import transcript
from tests.studies.test_large_loads import shrink
from tests.support import make_study

pytestmark = pytest.mark.django_db
LINES = "".join(f"{json.dumps(transcript(f'c{number}'))}\n" for number in range(6))
STEPS = [
    *(f"Reading and checking t.jsonl, line {line}" for line in range(1, 7)),
    *(f"{stage}: {share}%" for stage in ("Checking against the study", "Storing") for share in (50, 100)),
]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def every_step(monkeypatch):
    shrink(monkeypatch)
    monkeypatch.setattr(progress, "FIRST_SECONDS", 0)
    monkeypatch.setattr(progress, "PAUSE_SECONDS", 0)
    make_study()


def load(tmp_path, stderr):
    (path := tmp_path / "t.jsonl").write_text(LINES)
    call_command("load", "pilot", str(path), stdout=(stdout := io.StringIO()), stderr=stderr)
    assert stdout.getvalue() == "Loaded 6 new items.\n"
    return stderr.getvalue()


def test_a_terminal_has_one_line_that_is_cleared_before_the_result(tmp_path):
    *shown, blanks, result = load(tmp_path, Terminal()).split("\r")
    assert [text for text in shown if text.strip()] == STEPS
    assert (blanks, result) == (" " * len(STEPS[-1]), "Read t.jsonl: 6 conversations.\n")


@pytest.mark.parametrize(("seconds", "steps"), [(0, STEPS), (3600, [])])
def test_a_pipe_gets_whole_lines_now_and_then(tmp_path, monkeypatch, seconds, steps):
    monkeypatch.setattr("eqbench.console.management.progress.LINE_SECONDS", seconds)
    assert load(tmp_path, io.StringIO()).split(".\n") == [*steps, "Read t.jsonl: 6 conversations", ""]


def test_the_page_can_follow_a_load_and_another_admin_cannot(monkeypatch):
    own, asking, other, address = Client(), Client(), Client(), "/studies/pilot/upload/"
    users = [User.objects.create_superuser(name) for name in ("own", "other")]
    for client, user in ((own, users[0]), (asking, users[0]), (other, users[1])):
        client.force_login(user)
    preview = own.post(address, {"action": "preview", "files": SimpleUploadedFile("t.jsonl", LINES.encode())})
    batch, seen, save = re.search('name="batch" value="([^"]+)"', preview.text)[1], [], upload.save_beside

    def ask(client):
        return client.get(f"{address}progress/", {"batch": batch}).json()

    def save_and_ask(*arguments):
        save(*arguments)
        seen.append((ask(asking), ask(other)))

    assert ask(asking) == {}
    monkeypatch.setattr(upload, "save_beside", save_and_ask)
    assert own.post(address, {"action": "load", "batch": batch}).status_code == 302
    assert [(step["text"], others) for step, others in seen] == [(text, {}) for text in STEPS]
    assert (seen[-2][0]["share"], ask(asking)) == (0.5, {})
