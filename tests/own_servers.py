"""A Redis, a PostgreSQL and a disk of a test's own, which it may kill or fill."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.installation import free_port, wait_until
from tests.support import unavailable


@contextmanager
def redis_on(port, folder):
    """It forgets everything when it is killed."""
    if not shutil.which("redis-server"):
        unavailable("needs redis-server on PATH")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            wait_until(lambda: _is_listening(port))
            yield
        finally:
            redis.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def postgres_program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else shutil.which(name) or unavailable(f"needs PostgreSQL's {name}")


@contextmanager
def own_postgres(disk=None):
    """Yields its URL, and a function that runs pg_ctl on it."""
    # PostgreSQL refuses to run as root.
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir=disk) as folder:

        def run(program, *arguments):
            command = [postgres_program(program), "--pgdata", folder, *arguments]
            subprocess.run(command, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)

        def control(*arguments):
            run("pg_ctl", *arguments, "--log", f"{folder}/log", "--options", f"-h 127.0.0.1 -p {port} -k {folder}")

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username", "eqbench", "--auth", "trust", "--encoding", "UTF8", "--no-locale")
        control("start")
        try:
            yield f"postgresql://eqbench@127.0.0.1:{port}/postgres", control
        finally:
            control("stop", "--mode", "immediate")


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "none", folder], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
