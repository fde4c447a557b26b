"""Moves the consent, warning and support texts from a column for each language to one mapping by language."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

TEXTS = (("consenttext", "text"), ("crowdsetup", "warning"), ("crowdsetup", "support"))
LANGUAGES = ("en", "es")


def copy_texts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for model, name in TEXTS:
        rows = apps.get_model("annotation", model).objects
        for pk, *texts in rows.values_list("pk", *(f"{name}_{code}" for code in LANGUAGES)):
            by_language = {code: text for code, text in zip(LANGUAGES, texts, strict=True) if text}
            rows.filter(pk=pk).update(**{name: by_language})
    # PostgreSQL alters no table that has deferred checks pending.
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("annotation", "0002_crowd_studies")]

    operations = [
        *(migrations.AddField(model, name, models.JSONField(default=dict)) for model, name in TEXTS),
        migrations.RunPython(copy_texts),
        *(migrations.RemoveField(model, f"{name}_{code}") for model, name in TEXTS for code in LANGUAGES),
    ]
