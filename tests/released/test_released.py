"""What each release stored still opens, whole. The studies in the fixtures are simulated."""

import gzip
import json
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/exports.json.gz"))


def exports_of(release):
    return json.loads(gzip.decompress((release / "exports.json.gz").read_bytes()))


def assert_whole(eqbench, release):
    """A later release may add columns, and an installation numbers the runs itself."""
    for name, exports in exports_of(release).items():
        for what, rows in exports.items():
            columns = sorted(rows[0].keys() - {"run"})
            assert _comparable(eqbench.exported(name, what), columns) == _comparable(rows, columns), (name, what)
    assert json.loads(eqbench.run("report", "crowd", "--json"))["dimensions"]


def _comparable(rows, columns):
    return sorted(json.dumps([row[column] for column in columns], sort_keys=True) for row in rows)


@pytest.mark.first_use
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_database_opens(eqbench, release):
    (eqbench.folder / "home").mkdir()
    (eqbench.folder / "home/db.sqlite3").write_bytes(gzip.decompress((release / "db.sqlite3.gz").read_bytes()))
    assert_whole(eqbench, release)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_archives_from_sqlite_are_restored_on_each_database(eqbench_on_each_database, release):
    for name in exports_of(release):
        assert "Restored" in eqbench_on_each_database.run("load", name, release / f"{name}.zip")
    assert_whole(eqbench_on_each_database, release)
