from django.apps import AppConfig


class ReportsConfig(AppConfig):
    name = "eqbench.reports"

    def ready(self) -> None:
        from eqbench.reports.erasure import forget
        from eqbench.studies.ratings.raters import erased

        erased.connect(forget)
