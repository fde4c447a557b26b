"""Settings that come from the environment or the data folder. A bad one stops start-up."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import dj_database_url
from filelock import FileLock

from eqbench.errors import Refusal

SQLITE = "django.db.backends.sqlite3"
POSTGRESQL = "django.db.backends.postgresql"
_CERTIFICATE_CHECKS = ("required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE")


def flag(name: str) -> bool:
    value = os.environ.get(name, "").lower()
    if value not in ("", "0", "false", "1", "true"):
        raise Refusal(f"{name} must be true or false, not {value!r}.")
    return value in ("1", "true")


def origin(url: str, name: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
        raise Refusal(f"{name} must look like https://rate.example.org, with no path; it is {url!r}.")
    return f"{parts.scheme}://{parts.netloc}"


def redis_url() -> str:
    url = os.environ.get("REDIS_URL", "")
    parts = urlsplit(url)
    if url and parts.scheme not in ("redis", "rediss"):
        raise Refusal("REDIS_URL must look like redis://host:6379/0, or rediss://host:6379/0 for TLS.")
    if dict(parse_qsl(parts.query)).get("ssl_cert_reqs", "required") not in _CERTIFICATE_CHECKS:
        raise Refusal("ssl_cert_reqs in REDIS_URL must be required, optional or none.")
    return url


def secret_key(home: Path) -> str:
    """Returns the secret key. On first use, this makes it and the data folder."""
    path = home / "secret_key"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if given := os.environ.get("EQBENCH_SECRET_KEY"):
            return given
        with FileLock(home / "secret_key.lock"):
            path.touch(mode=0o600)
            if not path.read_text():
                path.write_text(secrets.token_urlsafe(50))
            return path.read_text()
    except OSError as error:
        raise Refusal(f"Cannot use the data folder {home}: {error.strerror}. Set EQBENCH_HOME.") from error


def database(home: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL")
    try:
        config = dict(dj_database_url.parse(url)) if url else {"ENGINE": SQLITE, "NAME": home / "db.sqlite3"}
    except ValueError:
        config = {}
    if config.get("ENGINE") not in (SQLITE, POSTGRESQL):
        raise Refusal("DATABASE_URL must look like postgresql://user:password@host:5432/name.")
    if config["ENGINE"] == SQLITE:
        config["ENGINE"] = "eqbench.sqlite"
        config["OPTIONS"] = {
            # A transaction that reads and then writes fails at once unless it takes the write lock first.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        }
    else:
        config["ENGINE"] = "eqbench.postgresql"
    return config | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
