"""Prolific's signed links, against keys served on loopback."""

import json
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.crowd import crowd_study

pytestmark = pytest.mark.django_db
KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
IDS = {"PROLIFIC_PID": "p1", "STUDY_ID": "st", "SESSION_ID": "s1"}


@pytest.fixture
def enter(client, settings, tmp_path):
    public = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "k1", "alg": "RS256"}
    (tmp_path / "keys.json").write_text(json.dumps({"keys": [public]}))
    path = f"/enter/{crowd_study(signed_urls=True).crowd_setup.entry_key}/"

    def enter(key=KEY, algorithm="RS256", kid="k1", **changes):
        claims = {
            "aud": f"http://testserver{path}?PROLIFIC_PID=p1",
            "exp": time.time() + 120,
            "prolific": IDS,
        } | changes
        token = jwt.encode({name: value for name, value in claims.items() if value}, key, algorithm, {"kid": kid})
        return client.get(path, IDS | {"prolific_token": token}).status_code

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as keys:
        threading.Thread(target=keys.serve_forever, args=(0.01,), daemon=True).start()
        settings.PROLIFIC_KEYS_URL = f"http://127.0.0.1:{keys.server_port}/keys.json"
        yield enter
        keys.shutdown()


def test_only_a_fresh_token_for_this_link_and_person_lets_them_in(enter):
    refused = [
        enter(OTHER_KEY),
        enter(None, "none"),
        enter("s" * 32, "HS256"),
        enter(kid="k2"),
        enter(exp=time.time() - 600),
        enter(exp=None),
        enter(aud="http://testserver/enter/another/"),
        enter(prolific=IDS | {"PROLIFIC_PID": "p2"}),
        enter(prolific=None),
    ]
    assert (refused, enter()) == ([403] * 9, 302)


def test_without_the_keys_they_are_asked_to_try_again(enter, settings):
    settings.PROLIFIC_KEYS_URL += ".missing"
    assert enter() == 503
