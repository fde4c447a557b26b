from django.apps import AppConfig


class JudgingConfig(AppConfig):
    name = "judging"

    def ready(self) -> None:
        from eqbench.studies.ratings.raters import erased
        from judging.erasure import forget_calls

        erased.connect(forget_calls)
