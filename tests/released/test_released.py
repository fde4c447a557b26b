"""What each release stored still opens, whole, and can be revised. The studies in the fixtures are simulated."""

import gzip
import json
import zipfile
from pathlib import Path

import pytest
import tomli_w

from eqbench.studies.rubrics.rubric import Rubric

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
    # The built-in rubric is still the one that the release stored.
    assert "Nothing changed" in eqbench.run("revise", "talks", "--rubric", "attunebench")


def assert_goes_on(eqbench, release):
    """Each study takes a change of plan, and a reworded question in a second round that can itself be archived."""
    for name, exports in exports_of(release).items():
        with zipfile.ZipFile(release / f"{name}.zip") as archive:
            rubric = Rubric.model_validate(json.loads(archive.read("study.jsonl"))["rubric_data"])
        data = rubric.model_dump(mode="json", exclude_defaults=True)
        (changed := data["dimensions"][0])["question"] = "Put another way?"
        (path := eqbench.folder / "reworded.toml").write_text(tomli_w.dumps(data), encoding="utf-8")
        assert "raised from 3 to 4" in eqbench.run("revise", name, "--ratings-per-item", 4)
        assert f"Started round 2 as {name}-2" in eqbench.run("revise", name, "--rubric", path)
        unchanged = [row for row in exports["ratings"] if row["dimension"] != changed["key"]]
        columns = sorted(exports["ratings"][0])
        assert _comparable(eqbench.exported(f"{name}-2"), columns) == _comparable(unchanged, columns), name
    eqbench.run("export", "crowd-2", "study", "-o", "second.zip")
    eqbench.run("load", "moved", "second.zip")
    assert json.loads(eqbench.run("report", "moved", "--json"))["round"]["kept"] == {"tone": [1]}
    assert "Made release 1" in eqbench.run("history", "moved-round-1")


def _comparable(rows, columns):
    return sorted(json.dumps([row[column] for column in columns], sort_keys=True) for row in rows)


@pytest.mark.first_use
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_database_opens(eqbench, release):
    (eqbench.folder / "home").mkdir()
    (eqbench.folder / "home/db.sqlite3").write_bytes(gzip.decompress((release / "db.sqlite3.gz").read_bytes()))
    assert_whole(eqbench, release)
    assert_goes_on(eqbench, release)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_archives_from_sqlite_are_restored_on_each_database(eqbench_on_each_database, release):
    for name in exports_of(release):
        assert "Restored" in eqbench_on_each_database.run("load", name, release / f"{name}.zip")
    assert_whole(eqbench_on_each_database, release)
    assert_goes_on(eqbench_on_each_database, release)
