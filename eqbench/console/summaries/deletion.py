"""What deleting a study would take away, in sentences."""

from collections.abc import Iterator

from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.utils import timezone

from annotation.chat.models import Chat
from annotation.crowd.languages import setup_of
from annotation.crowd.payments import bonuses_due
from annotation.models import Assignment
from eqbench.console.files.profile_settings import is_in_profiles
from eqbench.console.models import Role, Token
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.rounds.chain import rounds_of
from eqbench.words import counted, listed
from judging.models import Run

WROTE_AN_ARCHIVE = "Wrote an archive."


def what_goes(study: Study, user: User) -> list[str]:
    return [*_contents(study), *_people(study), *_elsewhere(study), *_accounts(study, user)]


def _contents(study: Study) -> Iterator[str]:
    by_people = Q(rater__kind=Rater.Kind.HUMAN)
    ratings = Rating.objects.scored().filter(rater__study=study)
    counts = ratings.aggregate(
        ratings=Count("pk", filter=by_people),
        people=Count("rater", distinct=True, filter=by_people),
        models=Count("pk", filter=~by_people),
    )
    yield (
        f"The rubric, the set-up, the history and {counted(study.items.count(), 'item')} go, with "
        f"{counted(counts['ratings'], 'rating')} by {counted(counts['people'], 'person', 'people')} and "
        f"{counts['models']:,} by models."
    )
    if releases := study.releases.filter(revoked_at=None).count():
        yield f"{counted(releases, 'release')} can no longer be downloaded."
    if runs := study.runs.filter(state=Run.State.ACTIVE).count():
        yield f"{counted(runs, 'run')} under way will be cancelled."


def _people(study: Study) -> Iterator[str]:
    at_work = Assignment.objects.leased(timezone.now()).filter(rater__study=study).values("rater").distinct().count()
    at_work += Chat.objects.filter(rater__study=study).exclude(stage__in=Chat.ENDED).count()
    if at_work:
        remedy = "wait a little" if study.status == Study.Status.CLOSED else "close the study first"
        yield (
            f"{counted(at_work, 'person', 'people')} at work now will be cut off, with no completion code. "
            f"To let them finish, {remedy}."
        )
    if paid := study.participants.exclude(platform_id="").count():
        yield (
            f"The pay lists go, with the ids of {counted(paid, 'participant')}. eqbench cannot tell whom you have "
            "approved on the platform, so settle that first."
        )
    if (setup := setup_of(study)) and (due := bonuses_due(setup)):
        total = sum(amount for _, amount in due)
        yield f"Bonuses of {total:,.2f} {setup.currency} for {counted(len(due), 'person', 'people')} are unpaid."
    if study.raters.filter(consent_answers__isnull=False).exists():
        yield "The record of who consented goes. Check whether you are bound to keep it."


def _elsewhere(study: Study) -> Iterator[str]:
    if others := [str(each.round_number) for each in rounds_of(study) if each != study]:
        yield (
            f"It is round {study.round_number}. Round{'s' * (len(others) > 1)} {listed(others)} will keep all ratings "
            "and raters, and can no longer be compared with it. If it has ratings, the reports will say that it went."
        )
    if is_in_profiles(study.name):
        yield "The EQ profiles use it, and will leave it out."


def _accounts(study: Study, user: User) -> Iterator[str]:
    if tokens := Token.objects.filter(study=study).count():
        yield f"{counted(tokens, 'API token')} for this study alone will stop working."
    team = User.objects.filter(pk__in=study.memberships.values("user"), is_superuser=False).exclude(pk=user.pk)
    alone = team.annotate(studies=Count("memberships")).filter(studies=1).order_by("username")
    if names := [account.username for account in alone]:
        yield f"{listed(names)} will have no study left. Accounts stay, unless they were never used."
    if not (user.is_superuser or user.memberships.filter(role=Role.ADMIN).exclude(study=study).exists()):
        yield (
            "It is the only study that you are an admin of. Without one, you cannot start a study or restore an "
            "archive, so make the next one first."
        )


def last_archive(study: Study) -> str:
    """Says whether an archive would bring back all that there is now."""
    if not (entry := study.log.filter(action=WROTE_AN_ARCHIVE).order_by("number").last()):
        return "No archive of it has been written."
    later = (
        study.log.filter(number__gt=entry.number),
        Rating.objects.filter(rater__study=study, created_at__gt=entry.created_at),
    )
    since = "The study has changed since." if any(rows.exists() for rows in later) else "Nothing was added since."
    return f"The last archive was written at {entry.created_at:%Y-%m-%d %H:%M} UTC. {since}"
