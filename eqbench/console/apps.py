from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "eqbench.console"

    def ready(self) -> None:
        from eqbench.console.files.uploads import delete_uploads
        from eqbench.studies.ratings.raters import erased

        erased.connect(delete_uploads)
