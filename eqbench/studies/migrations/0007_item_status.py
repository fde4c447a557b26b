from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("studies", "0006_ratings_of_rater")]

    operations = [migrations.RenameField(model_name="item", old_name="standing", new_name="status")]
