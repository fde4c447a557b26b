from collections import Counter

import pytest
from scipy import stats

from eqbench.studies.items.sampling import choose, seal_draw
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import QUEUED
from tests.support import item, make_study


def items(scenarios, each):
    return {f"c{scenario}-{n}": f"s{scenario}" for scenario in range(scenarios) for n in range(each)}


def test_many_scenarios_are_drawn_whole():
    population = items(20, 4)
    chosen, method = choose(population, 22, seed=1)
    assert method == "whole_scenarios"
    assert sorted(Counter(population[key] for key in chosen).values()) == [2, 4, 4, 4, 4, 4]


def test_a_few_scenarios_each_get_their_share():
    population = items(3, 20)
    chosen, _ = choose(population, 12, seed=1)
    assert Counter(population[key] for key in set(chosen)) == {"s0": 4, "s1": 4, "s2": 4}


@pytest.mark.parametrize("population", [items(20, 2), items(3, 5) | {"x": "rare"}, dict.fromkeys("abcdefghi", "")])
def test_every_item_has_the_same_chance(population):
    drawn = Counter(key for seed in range(1000) for key in choose(population, 5, seed)[0])
    assert stats.chisquare([drawn[key] for key in population]).pvalue > 0.01


def test_a_sample_larger_than_the_batch_takes_all():
    assert sorted(choose(items(2, 2), 10, seed=1)[0]) == sorted(items(2, 2))


@pytest.mark.django_db
def test_items_loaded_after_rating_began_get_a_draw_of_their_own():
    study = make_study(10, human_sample=4)
    load_records(study, [item(f"early{n}") for n in range(10)] + [item("no-text", text="")])
    first = set(study.items.filter(QUEUED))
    seal_draw(study)
    load_records(study, [item(f"late{n}") for n in range(7)])
    assert list(study.draws.order_by("pk").values_list("population", "size")) == [(20, 4), (7, 4)]
    assert set(study.items.filter(QUEUED).exclude(key__startswith="late")) == first
    assert study.items.filter(QUEUED).count() == 8
