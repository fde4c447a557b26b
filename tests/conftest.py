import os

import pytest
from django.core.cache import cache
from hypothesis import settings

from tests.installation import Installation, scratch_database
from tests.stand_in import StandIn
from tests.support import unavailable

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in ("browser", "servers"):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def _no_requests_counted():
    cache.clear()


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """A database file to copy. Each run migrates its own, so it is never stale."""
    installation = Installation(tmp_path_factory.mktemp("migrated"))
    installation.run("migrate")
    return installation.folder / "home/db.sqlite3"


@pytest.fixture(scope="session")
def postgres_server():
    url = os.environ.get("EQBENCH_TEST_POSTGRES_URL")
    return url or unavailable("needs a PostgreSQL server: set EQBENCH_TEST_POSTGRES_URL")


@pytest.fixture(scope="session")
def migrated_postgres(postgres_server, tmp_path_factory):
    """The URL of a template database."""
    with scratch_database(postgres_server) as url:
        Installation(tmp_path_factory.mktemp("migrated"), DATABASE_URL=url).run("migrate")
        yield url


@pytest.fixture
def eqbench(request, tmp_path):
    if request.node.get_closest_marker("first_use"):
        return Installation(tmp_path)
    return Installation(tmp_path).with_copy_of(request.getfixturevalue("migrated_sqlite"))


@pytest.fixture(params=["sqlite", "postgresql"])
def eqbench_on_each_database(request, tmp_path):
    if request.param == "sqlite":
        yield request.getfixturevalue("eqbench")
        return
    template = None if request.node.get_closest_marker("first_use") else request.getfixturevalue("migrated_postgres")
    with scratch_database(request.getfixturevalue("postgres_server"), template) as url:
        yield Installation(tmp_path, DATABASE_URL=url)


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in
