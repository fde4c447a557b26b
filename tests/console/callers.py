"""A script that uses the API, and the command line."""

import json
from io import StringIO

from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client

from eqbench.console.actions.forms import validated
from eqbench.console.actions.tokens import TokenForm, make_token
from tests.support import conversation


def token_of(user, **fields):
    return make_token(user, validated(TokenForm, {"name": "test", **fields}, user=user))


class Script:
    def __init__(self, user):
        token = token_of(user, may_write=True, days=1)
        self.client = Client(headers={"Authorization": f"Bearer {token}"})

    def send(self, method, path, /, **body):
        address = f"/api/v1{path}" if path.startswith("/") else f"/api/v1/studies/pilot/{path}"
        if any(isinstance(value, SimpleUploadedFile) for value in body.values()):
            return self.client.post(address, body)
        return self.client.generic(method, address, json.dumps(body), "application/json")

    def __call__(self, method, path, expected=200, /, **body):
        response = self.send(method, path, **body)
        assert response.status_code == expected, response.text
        return response.json()


def run(*arguments, stderr=None):
    output = StringIO()
    call_command(*arguments, stdout=output, stderr=stderr or StringIO())
    return output.getvalue()


def transcripts(*keys):
    lines = (json.dumps({"id": key, "messages": conversation(f"Reply {key}")}) + "\n" for key in keys)
    return SimpleUploadedFile("t.jsonl", "".join(lines).encode())
