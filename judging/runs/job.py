"""The background job that carries a run out."""

from django.db.models import F

from eqbench.errors import Refusal
from judging.generation import steps as generation
from judging.judges import steps as judges
from judging.judges.planning import JudgePlan, count_missing
from judging.models import Run
from judging.pairing import schedule_pairs
from judging.runs.engine import Engine
from judging.runs.lifecycle import end_run


def carry_out(run_id: int) -> None:
    """Works out what is missing each time, so it can take up a run whose worker died."""
    if not Run.objects.filter(pk=run_id, state=Run.State.ACTIVE).update(takeovers=F("takeovers") + 1):
        return
    run = Run.objects.select_related("study").get(pk=run_id)
    try:
        why_stopped = Engine(run, (judges if run.kind == Run.Kind.JUDGE else generation).sources(run)).drive()
        while not why_stopped and _has_another_round(run):
            why_stopped = Engine(run, judges.sources(run)).drive()
    except Refusal as refusal:
        why_stopped = str(refusal)
    own = Run.objects.filter(pk=run_id, takeovers=run.takeovers)
    end_run(own, Run.State.STOPPED if why_stopped else Run.State.FINISHED, why_stopped)


def _has_another_round(run: Run) -> bool:
    """A newcomer's next opponents depend on the verdicts so far, so its rounds are scheduled as the run goes."""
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
