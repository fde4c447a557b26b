from typing import Any

from django.db import OperationalError, migrations, models

# Each trigger's table, the columns whose change it follows or none for a deletion, and the entries that it deletes.
TRIGGERS = {
    "item_deleted": ("studies_item", (), "item = OLD.id"),
    "item_changed": ("studies_item", ("study_id", "key", "transcript_id", "transcript_b_id"), "item = OLD.id"),
    "transcript_changed": (
        "studies_transcript",
        ("text_id", "model", "scenario", "language"),
        "transcript_a = OLD.id OR transcript_b = OLD.id",
    ),
}


def add_triggers(apps: Any, editor: Any) -> None:
    on_sqlite = editor.connection.vendor == "sqlite"
    for name, (table, columns, stale) in TRIGGERS.items():
        event = f"DELETE ON {table} FOR EACH ROW"
        if columns:
            differs = "IS NOT" if on_sqlite else "IS DISTINCT FROM"
            changed = " OR ".join(f"OLD.{column} {differs} NEW.{column}" for column in columns)
            event = f"UPDATE OF {', '.join(columns)} ON {table} FOR EACH ROW WHEN ({changed})"
        deletion = f"DELETE FROM studies_searchentry WHERE {stale};"
        action = f"BEGIN {deletion} END"
        if not on_sqlite:
            body = f"BEGIN {deletion} RETURN NULL; END"
            editor.execute(f"CREATE FUNCTION studies_{name}() RETURNS trigger LANGUAGE plpgsql AS '{body}'", None)
            action = f"EXECUTE FUNCTION studies_{name}()"
        editor.execute(f"CREATE TRIGGER studies_{name} AFTER {event} {action}", None)


def drop_triggers(apps: Any, editor: Any) -> None:
    statement = "DROP TRIGGER IF EXISTS {}" if editor.connection.vendor == "sqlite" else "DROP FUNCTION {} CASCADE"
    for name in TRIGGERS:
        editor.execute(statement.format(f"studies_{name}"))


def add_postings(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("CREATE TABLE studies_postings (rowid integer PRIMARY KEY, words integer[] NOT NULL)")
        editor.execute("CREATE INDEX studies_postings_words ON studies_postings USING gin (words)")
        return
    try:
        editor.execute(
            "CREATE VIRTUAL TABLE studies_postings USING fts5(words, content='', detail=none, tokenize=ascii)"
        )
    except OperationalError as error:
        # Without FTS5, a search reads the texts.
        if "no such module" not in str(error):
            raise


def drop_postings(apps: Any, editor: Any) -> None:
    editor.execute("DROP TABLE IF EXISTS studies_postings")


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0015_rater_translations"),
    ]

    operations = [
        migrations.CreateModel(
            name="SearchEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("item", models.BigIntegerField(unique=True)),
                ("study", models.BigIntegerField(db_index=True)),
                ("text_a", models.IntegerField()),
                ("text_b", models.IntegerField()),
                ("transcript_a", models.BigIntegerField(db_index=True)),
                ("transcript_b", models.BigIntegerField(null=True)),
                ("names", models.TextField()),
                ("sort_key", models.BinaryField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["study", "sort_key"], name="entries_in_order"),
                    models.Index(
                        condition=models.Q(("transcript_b__isnull", False)),
                        fields=["transcript_b"],
                        name="entries_of_second_sides",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="TextNumber",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("digest", models.CharField(max_length=64)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("digest",), name="one_number_per_text")],
            },
        ),
        migrations.CreateModel(
            name="Word",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("spelling", models.TextField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("spelling",), name="one_word_per_spelling")],
            },
        ),
        migrations.RunPython(add_triggers, drop_triggers),
        migrations.RunPython(add_postings, drop_postings),
    ]
