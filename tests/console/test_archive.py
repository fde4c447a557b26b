import io
import json
import zipfile

import pytest
from django.apps import apps
from django.test import Client

from annotation.crowd.links import rater_for
from eqbench.console.archive import restoring
from eqbench.console.archive.restoring import restore_archive
from eqbench.console.archive.tables import TABLES
from eqbench.console.archive.writing import write_archive
from eqbench.console.queries.exports import EXPORTS
from eqbench.errors import Refusal
from eqbench.reports.exports import Options, export_lines
from eqbench.reports.releases.lifecycle import release_bytes
from eqbench.studies.models import Study, Text
from eqbench.studies.plan.lifecycle import find_study
from eqbench.studies.ratings.raters import who_withdrew
from tests.crowd import Person, crowd_study
from tests.every_table import NAMES, fill

pytestmark = pytest.mark.django_db
OF_A_COPY = ("mark_key", "is_restored")
NOT_IN_AN_ARCHIVE = {"Text", "CacheEntry", "Turn", "Job", "Endpoint", "Membership", "Token", "Submission"}
NOT_IN_AN_ARCHIVE |= {"SearchEntry", "TextNumber", "Word"}


def archived(study, path):
    with path.open("wb") as file:
        write_archive(study, file)
    return path


def contents(study, table):
    """Without ids, and without what is unique on an installation."""
    plain = [f.name for f in table.fields.values() if not (f.is_relation or f.unique or f.name in OF_A_COPY)]
    return sorted(map(repr, table.rows_of(study).values_list(*plain))) if plain else table.rows_of(study).count()


def test_every_table_is_archived_or_left_out_on_purpose():
    own = [
        one
        for one in apps.get_models(include_auto_created=True)
        if one._meta.app_config.name.startswith(("eqbench", "annotation", "judging"))
    ]
    assert {one.__name__ for one in own} - {table.model.__name__ for table in TABLES} == NOT_IN_AN_ARCHIVE


@pytest.mark.slow
def test_a_copy_has_every_row_and_every_export_of_its_original(server, tmp_path, settings):
    fill(server)
    paths = {name: archived(find_study(name), tmp_path / f"{name}.zip") for name in NAMES}
    settings.SECRET_KEY, filled = "another installation's", set()
    for name, path in paths.items():
        original, copy = find_study(name), restore_archive(path, f"{name}-copy")
        filled |= {table.name for table in TABLES if table.rows_of(original).exists()}
        for table in (one for one in TABLES if one.name not in ("links", "release_parts")):
            assert contents(copy, table) == contents(original, table), table.name
        # Calls name their run by its id.
        for export in (one for what, one in EXPORTS.items() if what != "calls"):
            assert list(export_lines(copy, export, "csv", Options())) == list(
                export_lines(original, export, "csv", Options())
            )
    assert filled == {table.name for table in TABLES}
    first, second = (find_study(name).releases.get(number=2) for name in ("crowd", "crowd-copy"))
    assert (b"".join(release_bytes(second)), second.replaces.study) == (b"".join(release_bytes(first)), second.study)
    assert who_withdrew(find_study("crowd-copy"), ["p1", "leaver"]) == ["leaver"]
    with zipfile.ZipFile(paths["talks"]) as archive:
        assert not any(b"NOT SHARED" in archive.read(name) for name in archive.namelist())


def test_links_lead_to_the_original_where_it_is_here_and_else_to_the_copy(tmp_path):
    person = Person(study := crowd_study()).ready()
    path, token = archived(study, tmp_path / "a.zip"), person.link.split("/")[2]
    restore_archive(path, "beside")
    assert rater_for(token).study.name == "pilot"
    rater_for(token).links.all().delete()
    restore_archive(path, "moved")
    assert (rater_for(token).study.name, Client().get(person.link).status_code) == ("moved", 200)


def _changed(path, member, change):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == member else old.read(name))


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("manifest.json", lambda text: json.dumps(json.loads(text) | {"version": 3}), "a later eqbench"),
        ("manifest.json", lambda text: "{}", "not an archive from"),
        ("links.jsonl", lambda text: "", "links.jsonl does not have as many rows"),
        ("ratings.jsonl", lambda text: text.replace('"item": ', '"item": 9'), "ratings.jsonl, line 1: 'item' is not"),
        ("ratings.jsonl", lambda text: text * 2, "a row repeats another"),
        ("raters.jsonl", lambda text: text[:-9], "raters.jsonl, line 1: not valid JSON"),
    ],
)
def test_a_damaged_archive_leaves_nothing_behind(tmp_path, member, change, message):
    Person(study := crowd_study()).ready().finish()
    _changed(path := archived(study, tmp_path / "a.zip"), member, change)
    _changed(path, "transcripts.jsonl", lambda text: text.replace("Reply", "Another"))
    before = [table.model.objects.count() for table in TABLES], Text.objects.count()
    with pytest.raises(Refusal, match=message):
        restore_archive(path, "copy")
    assert ([table.model.objects.count() for table in TABLES], Text.objects.count()) == before


def test_what_a_killed_restore_left_is_unseen_and_is_cleared_by_the_next(tmp_path, monkeypatch, admin):
    path = archived(crowd_study(), tmp_path / "a.zip")
    with monkeypatch.context() as killed:
        killed.setattr(restoring, "_discard", lambda name: None)
        killed.setattr(restoring._Restorer, "finish", lambda self: None)
        restore_archive(path, "copy")
    assert (Study.objects.count(), "copy" in admin.client.get("/").text) == (2, False)
    assert restore_archive(path, "copy").items.count() == 6
    with pytest.raises(Refusal, match="exists already"):
        restore_archive(path, "copy")
