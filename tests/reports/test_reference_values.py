"""Every figure against values that third-party libraries computed from the same public data."""

import csv
from functools import cache

import pytest
from scipy import stats

from eqbench.agreement import Scores, matching
from eqbench.reports.audit import ReadOptions, audit
from eqbench.studies.plan.analysis import Analysis
from tests.support import expected, public_data

EPSILONS = {"lend-an-ear": 0.2, "lend-an-ear-crowd": 0.1, "hanna": 0.1, "textbook": 0.2, "mtbench-pairwise": 0.2}
JUDGED = ["lend-an-ear", "lend-an-ear-crowd", "hanna"]


@cache
def dimensions(name):
    """Pairs of our figures and the reference's."""
    report = audit(public_data(name) / "ratings.csv", ReadOptions(), Analysis(epsilon=EPSILONS[name]))
    assert report.to_dict()["dimensions"].keys() >= expected(name).keys()
    return [
        (report.to_dict()["dimensions"][key], reference)
        for key, reference in expected(name).items()
        if "humans" in reference
    ]


def near(value):
    return pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("name", EPSILONS)
def test_alpha(name):
    for ours, reference in dimensions(name):
        humans, theirs = ours["humans"], reference["humans"]
        assert (humans["scores"], humans["items"]) == (theirs["n_ratings"], theirs["n_items_with_2plus"])
        for level, value in theirs["krippendorff.alpha"].items():
            assert humans["alpha"][level]["value"] == near(value)
        if name == "lend-an-ear":
            interval = [humans["alpha"]["ordinal"][end] for end in ("low", "high")]
            assert interval == pytest.approx(theirs["scipy.bootstrap_ordinal_alpha"]["bca"], abs=0.03)


@pytest.mark.parametrize("name", EPSILONS)
def test_raw_agreement_fleiss_and_gwet_with_their_standard_errors(name):
    for ours, reference in dimensions(name):
        humans, theirs = ours["humans"], reference["humans"]["irrCAC"]
        assert humans["raw"]["value"] == near(theirs["percent_agreement"])
        t = stats.t.ppf(0.975, reference["humans"]["n_items"] - 1)
        for own, other in (("fleiss_kappa",) * 2, ("gwet_ac1",) * 2, ("gwet_ac2", "gwet_ac2_quadratic")):
            if other in theirs:
                assert humans[own]["value"] == near(theirs[other]["value"])
                assert (humans[own]["value"] - humans[own]["low"]) / t == near(theirs[other]["se"])


@pytest.mark.parametrize(("name", "count"), [("lend-an-ear", 24), ("hanna", 24), ("textbook", 6)])
def test_icc_with_its_intervals(name, count):
    forms = [
        (ours["humans"]["icc"][form], theirs)
        for ours, reference in dimensions(name)
        for form, theirs in reference["humans"].get("pingouin.icc", {}).items()
    ]
    assert len(forms) == count
    for figure, theirs in forms:
        assert [figure["value"], figure["low"], figure["high"]] == near([theirs["value"], *theirs["ci95"]])


def test_a_crowd_gets_no_two_way_icc_and_no_pairs():
    for ours, _ in dimensions("lend-an-ear-crowd"):
        assert "same raters" in ours["humans"]["icc"]["ICC(A,1)"]["reason"]
        assert ours["humans"]["icc"]["ICC(1,1)"]["value"] is not None
        assert (ours["humans"]["pairs"], ours["humans"]["crowd"]) == ([], True)


@pytest.mark.parametrize("name", ["lend-an-ear", "mtbench-pairwise"])
def test_kappa_for_pairs_of_raters(name):
    for ours, reference in dimensions(name):
        pairs = {"|".join(pair["raters"]): pair["kappa"] for pair in ours["humans"]["pairs"]}
        for pair, theirs in (reference.get("sklearn.kappa") or reference["humans"]["sklearn.kappa"]).items():
            for weights in theirs.keys() - {"n"}:
                assert pairs[pair][weights]["value"] == near(theirs[weights])


@pytest.mark.parametrize("name", JUDGED)
def test_each_judge_against_people(name):
    names = {
        "pearson": "pearson",
        "spearman": "spearman",
        "kendall": "kendall_tau_b",
        "bias": "judge_minus_human",
        "mae": "mae",
    }
    for ours, reference in dimensions(name):
        for judge_name, theirs in reference["judges"].items():
            judge = ours["judges"][judge_name]
            assert judge["items"] == theirs["n_items"]
            assert {own: judge[own]["value"] for own in names} == near(
                {own: theirs["vs_human_mean"][other] for own, other in names.items()}
            )
            kappas = judge["kappa"]["raters"] | {"human_median": judge["kappa"]["consensus"]}
            for rater, value in theirs.get("sklearn.quadratic_kappa", {}).items():
                assert kappas[rater]["value"] == near(value)
        if name != "hanna":
            assert ours["among_judges"]["alpha"]["value"] == near(reference["judges_only.alpha_interval"])


@pytest.mark.parametrize("name", JUDGED)
def test_the_alt_test_and_its_constant_judge(name):
    keys = ("winning_rate", "advantage_probability", "passed")
    for ours, reference in dimensions(name):
        for judge_name, theirs in reference["judges"].items():
            test = ours["judges"][judge_name]["alt_test"]
            if "undefined" in theirs["alt_test"]:
                assert (test["winning_rate"], test["advantage_probability"]) == (None, None)
                assert "nobody has 30 items" in test["reason"]
                continue
            assert [test[key] for key in keys] == near([theirs["alt_test"][key] for key in keys])
            # The reference's constant judge scores every item, and ours only those that the judge did.
            if theirs["n_items"] == reference["humans"]["n_items"]:
                baseline = reference["constant_judge_baseline"]
                assert test["constant_judge"]["score"] == baseline["value"]
                assert [test["constant_judge"][key] for key in keys] == near(
                    [baseline["alt_test"][key] for key in keys]
                )


@pytest.mark.parametrize(
    ("first", "second", "published"),
    [
        ("judge", "Clinician_1", (15, 0.60, 0.20)),
        ("judge", "Clinician_2", (21, 0.76, 0.61)),
        ("Clinician_1", "Clinician_2", (17, 0.47, -0.04)),
    ],
)
def test_empaths_published_ac1(first, second, published):
    def rows(name):
        return csv.DictReader((public_data("empath") / name).read_text(encoding="utf-8").splitlines())

    preferred = {(row["clinician"], row["entry_id"]): row["preferred_system"] for row in rows("clinician_ratings.csv")}
    preferred |= {("judge", row["entry_id"]): row["judge_preferred_system"] for row in rows("judge_preferences.csv")}
    side = {"System_A": 0, "System_B": 1}
    pairs = [
        [side.get(preferred.get((who, entry))) for who in (first, second)]
        for entry in {entry for _, entry in preferred}
    ]
    pairs = [pair for pair in pairs if None not in pair]
    result = matching(Scores.from_matrix(pairs, nominal=True), categories=2)
    assert (len(pairs), round(result.raw.value, 2), round(result.gwet_ac1.value, 2)) == published
