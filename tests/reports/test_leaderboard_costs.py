"""What a leaderboard computes once for all judges, and how large its page is."""

from unittest import mock

import pytest

from eqbench.agreement import order
from eqbench.reports.datasets import scoring
from eqbench.reports.leaderboard.formats import as_fragment
from eqbench.reports.leaderboard.study import leaderboard
from tests.reports.ranked import Ranked

pytestmark = pytest.mark.django_db


def test_judges_share_peoples_side_and_nothing_is_corrected_where_people_rated_all():
    ranked = Ranked(scenarios=12).rate("r0").rate("r1").rate("j0").rate("j1").rate("j2")
    with (
        mock.patch.object(order, "gaps_between", wraps=order.gaps_between) as peoples_gaps,
        mock.patch.object(scoring, "rank_by_mean", wraps=scoring.rank_by_mean) as columns,
    ):
        result = leaderboard(ranked.study)
    # Three judges, the panel and the replies' lengths. The overall score only repeats the one dimension.
    assert (peoples_gaps.call_count, columns.call_count) == (1, 5)
    people, corrected = result.overall.humans["m0"], result.overall.corrected["j0"]["m0"]
    assert (corrected.low, corrected.best_rank, corrected.judge_weight) == (people.low, people.best_rank, 0)


def test_a_models_row_is_small_enough_for_a_hundred_models_in_three_megabytes():
    def size(models, name):
        return len(as_fragment(leaderboard(Ranked(models, 10, name=name).rate("r0").rate("j0").study)))

    # Six dimensions and the overall score, each with three judges and their panel.
    assert (size(9, "more") - size(4, "fewer")) / 5 * 100 * 7 * 4 < 3_000_000
