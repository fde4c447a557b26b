import pytest
from django.contrib.auth.models import User

from tests.console.callers import Script


class Console:
    """A signed-in browser on the study "pilot"."""

    def __init__(self, client):
        self.client = client

    def get(self, path=""):
        return self.client.get(f"/studies/pilot/{path}")

    def read(self, path=""):
        response = self.get(path)
        assert response.status_code == 200
        return response.getvalue().decode()

    def press(self, path, action, **fields):
        response = self.client.post(f"/studies/pilot/{path}", {"action": action, **fields}, follow=True)
        assert response.status_code == 200
        return response.text


@pytest.fixture
def owner(db):
    return User.objects.create_superuser("owner")


@pytest.fixture
def api(owner):
    return Script(owner)


@pytest.fixture
def admin(owner, client):
    client.force_login(owner)
    return Console(client)
