"""A release's data card."""

from collections import Counter
from importlib.metadata import version
from typing import cast

from django.db.models import Q
from django.template.loader import render_to_string

from eqbench.reports.analysis.dimension import main_figures
from eqbench.reports.datasets.from_study import dataset_from
from eqbench.reports.formats.markdown import escaped
from eqbench.reports.formats.wording import in_full
from eqbench.reports.gold.aggregation import Method
from eqbench.reports.gold.labels import gold_ratings
from eqbench.reports.gold.table import gold_table
from eqbench.reports.models import Release
from eqbench.studies.models import Rating
from eqbench.words import listed

_SCORE = {"dimension": "string", "value": "float64", "choice": "string"}
_ITEM = {"item": "string", "model": "string", "scenario": "string", "simulated": "bool"}
# Declared, because a column that starts with nulls cannot be typed from the data.
_FEATURES = {
    "labels": _ITEM
    | _SCORE
    | dict.fromkeys(("status", "method", "note", "model_b"), "string")
    | dict.fromkeys(("spread", "standard_error", "certainty"), "float64")
    | {"n_ratings": "int64"},
    "ratings": dict.fromkeys(("item", "rater", "group", "purpose", "rubric_hash", "text_hash"), "string")
    | _SCORE
    | {"simulated": "bool", "kept_from": "int64"},
    "transcripts": _ITEM | {"language": "string", "text_hash": "string"},
}


def data_card(release: Release, methods: Counter[str], with_rows: list[str]) -> str:
    """Only the files `with_rows` are offered to Hugging Face, which cannot load an empty one."""
    study, ratings = release.study, gold_ratings(release.study, release.as_of)
    planned = ratings.filter(purpose__in=[Rating.Purpose.REGULAR, Rating.Purpose.SURPLUS])
    figures = main_figures(dataset_from(study, planned, study.items.regular()), study.analysis, provisional=False)
    dimensions = [
        (
            dimension.key,
            escaped(dimension.question),
            escaped(dimension.allowed),
            in_full(alpha) if alpha.value is not None else alpha.reason,
        )
        for dimension in study.rubric.dimensions
        for alpha in [figures[dimension.key].alpha]
    ]
    by_raters = ratings.exclude(purpose=Rating.Purpose.ADJUDICATION)
    item_columns = dict.fromkeys(study.unit.export_fields, "string")
    features = _FEATURES | {"transcripts": _FEATURES["transcripts"] | item_columns}
    context = {
        "release": release,
        "study": study,
        "features": [(name, features[name]) for name in with_rows],
        "conversation_columns": ["messages", "messages_b"][: len(study.unit.sides)],
        "dimensions": dimensions,
        "methods": sorted(methods.items()),
        "labels": methods.total(),
        "items": ratings.values("item").distinct().count(),
        "adjudicators": ratings.filter(purpose=Rating.Purpose.ADJUDICATION).values("rater").distinct().count(),
        "kept": [(key, listed(map(str, rounds))) for key, rounds in study.kept_dimensions.items()],
        "people": by_raters.values("rater").distinct().count(),
        "imported": ratings.filter(rubric_hash="").count(),
        "simulated_items": ratings.filter(item__transcript__simulated=True).values("item").distinct().count(),
        "simulated_people": by_raters.filter(rater__simulated=True).values("rater").distinct().count(),
        "excluded": study.raters.filter(~Q(excluded_for="")).count(),
        "caveats": list(gold_table(study, cast(Method, release.method), release.as_of).caveats()),
        "rulings_changed": _items_with_a_changed_ruling(release),
        "revisions": list(map(escaped, study.plan_revisions)),
        "version": version("eqbench"),
    }
    return render_to_string("reports/data_card.md", context)


def _items_with_a_changed_ruling(release: Release) -> int:
    """Counts the items on which an adjudicator gave a score that no longer stands."""
    rulings = Rating.objects.counted().filter(rater__study=release.study, purpose=Rating.Purpose.ADJUDICATION)
    standing = dict(rulings.current_at(release.as_of).values_list("item", "scores"))
    superseded = rulings.filter(superseded_at__lte=release.as_of).values_list("item", "scores")
    return len({item for item, scores in superseded if not scores.items() <= standing.get(item, {}).items()})
