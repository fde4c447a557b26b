from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reports", "0002_releases")]

    operations = [
        migrations.RemoveConstraint("keptreport", "one_kept_report_per_kind"),
        migrations.RenameModel("KeptReport", "CacheEntry"),
        migrations.AddConstraint(
            "cacheentry", models.UniqueConstraint(fields=("study", "kind"), name="one_cache_entry_per_kind")
        ),
    ]
