"""Four simulated studies that, between them, have a row in every table of an archive."""

from annotation.crowd.withdrawal import withdraw
from annotation.models import Referral
from annotation.quality.adjudication import adjudicate, refer
from eqbench.console.actions.releases import ReleasePlanForm, make_release
from eqbench.jobs.models import Job
from eqbench.reports.calibration.making import make_card
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.models import ScoringCard
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Study
from judging.pairing import schedule_pairs
from judging.scenarios.styles import ScriptScenario
from tests.annotation.test_chat import Participant, chat_study, work
from tests.crowd import WRONG, Person, crowd_study
from tests.judging.learners import SimulatedJudge, split_study
from tests.judging.support import generate, judge, model, tune
from tests.loads import Heard, load, row
from tests.norming import add_a_norming
from tests.pairs import PAIR_RUBRIC, conversations
from tests.stand_in import obliging
from tests.support import make_raters, make_study, score

NAMES = ("crowd", "pairs", "talks", "tuned")


def fill(server):
    talks = chat_study(server)
    Participant(talks).up_to_the_review().put(scores={"message_2": "removed"})
    Participant(talks, "p2").answer().turn("NOT SHARED")
    Study.objects.filter(pk=talks.pk).update(name="talks")
    Job.objects.all().delete()

    server.respond, tuned = SimulatedJudge(), split_study(30, 24, name="tuned")
    judge(tuned, model(server, "j"), only="tuning")
    tune(tuned, model(server, "j"), tries=3)

    server.respond = obliging
    pairs = make_study(name="pairs", rubric=PAIR_RUBRIC, human_sample=2)
    for models in (["m1", "m2", "m3"], ["m4"]):
        load_records(pairs, conversations(models, range(2)))
        schedule_pairs(pairs, 2)
        judge(pairs, model(server, "j"))

    crowd = crowd_study(3, ["hidden"])
    Study.objects.filter(pk=crowd.pk).update(name="crowd")
    crowd.refresh_from_db()
    load_records(crowd, [score("c0", "Ann", 2, comment="Señor, 你好 🙂"), score("c0", "imported", 2.5, kind="judge")])
    Person(crowd).ready().finish()
    Person(crowd, "leaver").ready().finish(WRONG)
    generate(crowd, [ScriptScenario(id="s", system="Play a nurse.", turns=["One", "Two"])], model(server))
    judge(crowd, model(server, "j"))
    refer(crowd, {crowd.items.get(key="c0").pk: ["warmth"]})
    adjudicate(Referral.objects.get(), make_raters(crowd, 1)[0], {"warmth": 3}, "Between the two.")
    add_a_norming(crowd, "c0")
    (plan := ReleasePlanForm({"method": "median"})).full_clean()
    make_release(Heard().actor, crowd, plan)
    work()
    withdraw(crowd.participants.get(platform_id="leaver").rater, with_ratings=True)
    work()
    card = make_card(dataset_of(crowd), ["j"], crowd.analysis, rubric=crowd.rubric)
    ScoringCard.objects.create(study=crowd, text=card.as_json(), judges={"j": "j"})
    load(crowd, [row("c0", "Ann", "cold", dimension="tone", group="expert")])
    for study in Study.objects.all():
        study.raters.update(simulated=True)
        study.transcripts.update(simulated=True)
