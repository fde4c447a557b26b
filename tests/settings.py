"""The product's settings, kept away from the data folder and database of whoever runs the tests."""

import atexit
import os
import shutil
import tempfile

for name in ("DATABASE_URL", "REDIS_URL", "EQBENCH_URL", "EQBENCH_DEBUG", "EQBENCH_SECRET_KEY", "OPENAI_API_KEY"):
    os.environ.pop(name, None)
os.environ["EQBENCH_HOME"] = tempfile.mkdtemp(prefix="eqbench-tests-")
atexit.register(shutil.rmtree, os.environ["EQBENCH_HOME"], ignore_errors=True)
# For the commands and servers that tests start: they compile no module twice, and share the cores.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
if os.environ.get("EQBENCH_TEST_ON_POSTGRES"):
    os.environ["DATABASE_URL"] = os.environ["EQBENCH_TEST_POSTGRES_URL"]

from eqbench.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Or each test's client would first list all of the static files.
WHITENOISE_AUTOREFRESH = True
# pytest-django knows that a test database is in memory only for Django's own SQLite backend.
if DATABASES["default"]["ENGINE"] == "eqbench.sqlite":  # noqa: F405
    DATABASES["default"]["TEST"] = {"NAME": ":memory:"}  # noqa: F405
