"""Behind a TLS proxy, the log, and the limits under a cap on memory."""

import gzip
import http.client
import logging
import resource
import socket
import subprocess
import zipfile

import httpx
import pytest

from eqbench.logs import Discreet

PUBLIC = "https://rate.example.org"
MEMORY_CAP = 700 * 2**20


def test_behind_a_tls_proxy_the_checks_are_clean_and_every_answer_is_strict(eqbench):
    eqbench.environment["EQBENCH_URL"] = PUBLIC
    assert "no issues" in eqbench.run("check", "--deploy", "--fail-level", "WARNING")
    eqbench.run("create", "s", "--rubric", "empathy")
    rater = eqbench.invite("s")[0]["link"].removeprefix(PUBLIC)
    with eqbench.serving() as address, httpx.Client(base_url=address, headers={"Host": "rate.example.org"}) as proxy:
        for path in (rater, "/sign-in/", "/api/docs/", "/api/v1/studies/", "/nothing"):
            headers = proxy.get(path, headers={"X-Forwarded-Proto": "https"}).headers
            policy = headers["Content-Security-Policy"]
            assert ("default-src 'self'" in policy, "unsafe" in policy) == (True, False)
            assert "max-age=31536000" in headers["Strict-Transport-Security"]
        assert "Secure" in proxy.get("/sign-in/").headers["Set-Cookie"]
        assert proxy.get("/sign-in/", headers={"X-Forwarded-Proto": "http"}).headers["Location"] == f"{PUBLIC}/sign-in/"
        assert httpx.get(f"{address}/healthz").status_code == 200


def test_the_answer_to_head_ends_with_its_headers(eqbench):
    with eqbench.serving() as address, socket.create_connection(("127.0.0.1", httpx.URL(address).port)) as connection:
        connection.sendall(b"HEAD /sign-in/ HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        headers, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert (headers.split()[1], b"Content-Length: 0" in headers, body) == (b"200", False, b"")


def test_an_errors_own_words_stay_out_of_the_log():
    with pytest.raises(ValueError, match="SAID") as caught:
        int("what they " + "said".upper())
    record = logging.makeLogRecord({"msg": "Failed: /rate/abc123/", "exc_info": caught._excinfo})
    logged = Discreet().format(record)
    assert [text in logged for text in ("SAID", "abc123", "ValueError", "test_deployment.py")] == [
        False,
        False,
        True,
        True,
    ]


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(eqbench):
    with eqbench.serving() as address:
        connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=30)
        connection.request("POST", "/api/v1/studies/s/files/", headers={"Content-Length": str(2**30 + 1)})
        assert connection.getresponse().status == 413


def _write(file, start, filling, megabytes):
    file.write(start)
    for _ in range(megabytes):
        file.write(filling * (2**20 // len(filling)))


@pytest.mark.parametrize(
    ("name", "start", "filling", "megabytes", "message"),
    [
        ("bomb.jsonl.gz", b"", b" ", 400, "unpacks to over"),
        ("bomb.eval", b"", b" ", 400, "unpacks to over"),
        ("bomb.xlsx", b"", b" ", 400, "unpacks to over"),
        ("bomb.zip", b"", b" ", 400, "unpacks to over"),
        ("deep.json", b'{"messages": ', b"[", 5, "nested too deeply"),
        ("long.json", b'{"messages": "', b"a", 300, "limit"),
        ("long.csv", b"item,model\nc1,", b"a", 300, "limit"),
    ],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(eqbench, name, start, filling, megabytes, message):
    path = eqbench.folder / name
    if path.suffix in (".eval", ".xlsx", ".zip"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("header.json", "w") as file:
            _write(file, start, filling, megabytes)
    else:
        with gzip.open(path, "wb", 6) if path.suffix == ".gz" else path.open("wb") as file:
            _write(file, start, filling, megabytes)
    eqbench.run("create", "s", "--rubric", "empathy")
    result = subprocess.run(
        [*eqbench.command, "load", "new" if path.suffix == ".zip" else "s", path],
        env=eqbench.environment | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    path.unlink()
    assert (result.returncode, result.stderr.count("\n"), message in result.stderr) == (1, 1, True), result.stderr
