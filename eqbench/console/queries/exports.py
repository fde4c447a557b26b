"""All that can be exported from a study."""

from eqbench.reports import exports
from judging.exports import CALL_COLUMNS, call_rows

EXPORTS = exports.EXPORTS | {"calls": exports.Export(CALL_COLUMNS, lambda study, _: call_rows(study))}
EXPORT_LABELS = {
    "gold": "Gold labels",
    "ratings": "Ratings",
    "left-out": "Left-out ratings",
    "transcripts": "Transcripts",
    "pairs": "Pairs",
    "skips": "Skips and flags",
    "calls": "Model calls",
}
