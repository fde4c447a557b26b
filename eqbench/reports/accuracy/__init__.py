"""Studies that have right answers, a key's or a participant's: how near models and people come to them."""

from eqbench.reports.accuracy.answers import answers_in
from eqbench.reports.accuracy.first_person import on_conversations
from eqbench.reports.accuracy.keyed import on_a_test
from eqbench.reports.results.accuracy import Accuracy
from eqbench.studies.models import Study


def accuracy_of(study: Study, *, for_tuning: bool = False) -> Accuracy:
    answers = answers_in(study, for_tuning=for_tuning)
    return (on_conversations if study.design.has_participants else on_a_test)(answers)
