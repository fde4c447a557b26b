from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "eqbench.console"

    def ready(self) -> None:
        from eqbench.console.files.uploads import forget_uploads
        from eqbench.studies.ratings.raters import erased

        erased.connect(forget_uploads)
