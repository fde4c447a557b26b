from django.db.models import F

from eqbench.errors import Refusal
from judging.generation import steps as generation
from judging.judges import steps as judges
from judging.judges.planning import JudgePlan, count_missing
from judging.models import Run
from judging.pairing import schedule_pairs
from judging.runs.engine import Engine
from judging.runs.lifecycle import end_run


def execute_run(run_id: int) -> None:
    """Works out what is missing each time, so it can resume a run whose worker died."""
    if not Run.objects.filter(pk=run_id, state=Run.State.ACTIVE).update(takeovers=F("takeovers") + 1):
        return
    run = Run.objects.select_related("study").get(pk=run_id)
    try:
        stop_reason = Engine(run, (judges if run.kind == Run.Kind.JUDGE else generation).sources(run)).run()
        while not stop_reason and _has_another_round(run):
            stop_reason = Engine(run, judges.sources(run)).run()
    except Refusal as refusal:
        stop_reason = str(refusal)
    own = Run.objects.filter(pk=run_id, takeovers=run.takeovers)
    end_run(own, Run.State.STOPPED if stop_reason else Run.State.FINISHED, stop_reason)


def _has_another_round(run: Run) -> bool:
    """Schedules a newcomer's next round, whose opponents depend on the verdicts so far."""
    own = Run.objects.filter(pk=run.pk, takeovers=run.takeovers, state=Run.State.ACTIVE)
    if run.kind != Run.Kind.JUDGE or not run.study.placements.exists() or not own.exists():
        return False
    plan = JudgePlan.model_validate(run.plan).model_copy(update={"retry_failed": False})
    before = count_missing(run.study, plan)
    if not schedule_pairs(run.study).pairs:
        return False
    own.update(total=F("total") + count_missing(run.study, plan) - before)
    run.refresh_from_db(fields=["cost"])
    return True
