"""Follows a person from one round of a study into the next."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation.chat.models import Chat
from annotation.crowd.languages import setup_of
from annotation.models import Assignment, CrowdSetup, Participant
from eqbench.studies.database import sql
from eqbench.studies.models import Rater, Study
from eqbench.studies.rounds.chain import lock_rounds, round_ids

_CARRIED = ("name", "kind", "group", "simulated", "languages", "interface_language", "excluded_for")
# Plain SQL, since every request of a rater runs it.
_IN_EACH_ROUND = """
    studies_study
    LEFT JOIN studies_rater ON studies_rater.study_id = studies_study.id AND studies_rater.pseudonym = %(pseudonym)s
    LEFT JOIN annotation_crowdsetup ON annotation_crowdsetup.study_id = studies_study.id
    LEFT JOIN annotation_participant ON annotation_participant.rater_id = studies_rater.id
    WHERE studies_study.id IN ({}) ORDER BY studies_study.round_number
"""


def where_to_work(linked: Rater, assignment_id: UUID | None = None) -> Rater:
    """Returns the holder of a link in the round that has the assignment, or else in the one that it leads to now."""
    rounds, selves, participants = _in_each_round(linked)
    if assignment_id:
        owners = sql.rows("SELECT rater_id FROM annotation_assignment WHERE id = %(id)s", id=assignment_id.hex)
        return next((rater for rater in selves if (rater.pk,) in owners), linked)
    # Someone from a platform is paid by the round, so their link stays with that round's quota and code.
    if not selves or participants.get(linked.pk, Participant()).platform_id:
        return linked
    at_work = [each for each in selves if not (each.excluded_for or participants.get(each.pk, Participant()).outcome)]
    if busy := _with_a_chat(selves) if linked.has_own_conversation else _with_an_item(at_work):
        return busy
    begun = [study for study in rounds if study.status in (Study.Status.OPEN, Study.Status.PAUSED)]
    begun = begun or [study for study in rounds if study.status == Study.Status.CLOSED]
    if not begun or begun[-1].round_number < selves[0].study.round_number:
        return linked
    return next((rater for rater in selves if rater.study == begun[-1]), None) or _latecomer(linked, begun[-1])


def is_leaving_the_round(rater: Rater) -> bool:
    """Says whether a later round has begun, to which an invited rater's link leads after the item in hand."""
    # It is False where the link was found in a study with one round.
    if not rater.may_be_normed:
        return False
    rounds, _, participants = _in_each_round(rater)
    later = [study.status for study in rounds if study.round_number > rater.study.round_number]
    is_paid = participants.get(rater.pk, Participant()).platform_id
    return not is_paid and (Study.Status.OPEN in later or Study.Status.PAUSED in later)


def _in_each_round(linked: Rater) -> tuple[list[Study], list[Rater], dict[int, Participant]]:
    """Returns the rounds in order, the person in those that have them, and how they take part, by rater."""
    rounds, selves, participants = [], [], {}
    source = _IN_EACH_ROUND.format(sql.id_list(round_ids(linked.study)))
    rows = sql.instances((Study, Rater, CrowdSetup, Participant), source, pseudonym=linked.pseudonym)
    for study, rater, setup, participant in rows:
        study._state.fields_cache["crowd_setup"] = setup
        rounds.append(study)
        if rater:
            rater.study = study
            selves.append(rater)
        if participant:
            participants[participant.rater_id] = participant
    return rounds, selves, participants


def _with_a_chat(selves: list[Rater]) -> Rater | None:
    chatting = set(Chat.objects.filter(rater__in=selves).values_list("rater", flat=True))
    return next((rater for rater in selves if rater.pk in chatting), None)


def _with_an_item(selves: list[Rater]) -> Rater | None:
    ids, now = sql.id_list([rater.pk for rater in selves]), timezone.now()
    source = f"annotation_assignment WHERE rater_id IN ({ids}) AND closed_at IS NULL"
    in_hand = sql.instances((Assignment,), source) if selves else []
    busy = {each.rater_id for (each,) in in_hand if each.has_draft or each.expires_at > now}
    return next((rater for rater in selves if rater.pk in busy), None)


@transaction.atomic
def _latecomer(linked: Rater, study: Study) -> Rater:
    lock_rounds(study)
    # They may have withdrawn while this waited.
    return join_round(linked, study) if linked.links.filter(is_receipt=False).exists() else linked


def join_round(rater: Rater, study: Study, **participation: object) -> Rater:
    """Returns the person in a later round, with their consent if its text is the same. The caller has locked it."""
    carried = {name: getattr(rater, name) for name in _CARRIED}
    if study.raters.filter(name=rater.name).exists():
        carried["name"] = rater.pseudonym
    joined, _ = study.raters.get_or_create(pseudonym=rater.pseudonym, defaults=carried)
    if setup := setup_of(study):
        earlier = Participant.objects.filter(rater=rater).first() or Participant()
        if setup.consent and earlier.consent and earlier.consent.text == setup.consent.text:
            participation["consent"] = setup.consent
        Participant.objects.update_or_create(rater=joined, defaults={"study": study, **participation})
    return joined
