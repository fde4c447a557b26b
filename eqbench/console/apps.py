from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "eqbench.console"

    def ready(self) -> None:
        from annotation.chat.spending import costs_asked_for
        from annotation.norming.revealing import revealed_by_answers
        from eqbench.console.actions.norming_log import log_reveal_by_answers
        from eqbench.console.actions.repeats import forget_answers
        from eqbench.console.erasure import forget_explanations
        from eqbench.console.files.uploads import delete_expired, delete_uploads
        from eqbench.console.indexing import start_indexing
        from eqbench.jobs.dispatching import housekeeping
        from eqbench.studies.ratings.raters import erased
        from judging.trials.costs import cost_of_chat_trials

        costs_asked_for.connect(cost_of_chat_trials)
        erased.connect(delete_uploads)
        erased.connect(forget_answers)
        erased.connect(forget_explanations)
        housekeeping.connect(delete_expired)
        housekeeping.connect(start_indexing)
        revealed_by_answers.connect(log_reveal_by_answers)
